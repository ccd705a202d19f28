"""The ``neighborhoods`` parameter: a list of (P, R), or one such list for each plane."""

from collections.abc import Sequence
from typing import Any

from .._checks import is_sequence
from .._input.images import Picture
from .._input.limits import MAX_BINS
from .._operators.mappings import check_mapping, n_labels
from .._operators.rings import check_neighborhood, ring_margin
from ._base import Descriptor


class RingDescriptor(Descriptor):
    """A descriptor that labels each plane once for each of its circular neighbourhoods."""

    neighborhoods: Sequence[Any]

    def reach(self) -> int:
        """Return the radius of the widest ring."""
        groups = self.neighborhoods if self._is_per_plane() else [self.neighborhoods]
        return max((ring_margin(radius) for group in groups for _, radius in group), default=0)

    def _is_per_plane(self) -> bool:
        first = self.neighborhoods[0]
        if type(first) is tuple and first and type(first[0]) is int:  # The usual case, quickly.
            return False
        return is_sequence(first) and (len(first) == 0 or is_sequence(first[0]))

    def _neighborhoods_of(self, index: int) -> list[tuple[int, float]]:
        group = self.neighborhoods
        if self._is_per_plane():
            if index >= len(group):
                raise ValueError(
                    f"neighborhoods has {len(group)} lists, too few for plane {index}. "
                    "Give every plane a list, and [] to one that should be skipped."
                )
            group = group[index]
        return [(int(n_points), float(radius)) for n_points, radius in group]

    def _check_neighborhoods(self, mapping: str = "riu2", n_histograms: int = 1) -> None:
        check_mapping(mapping)
        if not (is_sequence(self.neighborhoods) and len(self.neighborhoods)):
            raise ValueError(
                f"neighborhoods must be a list such as [(8, 1)], got {self.neighborhoods!r}."
            )
        for group in self.neighborhoods if self._is_per_plane() else [self.neighborhoods]:
            for neighborhood in group if is_sequence(group) else [group]:
                n_points, _ = check_neighborhood(neighborhood)
                if (n_bins := n_histograms * n_labels(mapping, n_points)) > MAX_BINS:
                    raise ValueError(
                        f"mapping={mapping!r} has {n_bins:,} bins at P = {n_points}, past "
                        f"the limit of {MAX_BINS:,}. Use 'u2' or 'riu2', or a smaller P."
                    )

    def _check_params(self) -> None:
        self._check_neighborhoods()

    def _check_picture(self, picture: Picture) -> None:
        super()._check_picture(picture)
        planes = range(len(picture.planes))
        radii = [radius for index in planes for _, radius in self._neighborhoods_of(index)]
        if not radii:
            raise ValueError("neighborhoods skips every plane. Give at least one a (P, R).")
        picture.require_size(2 * ring_margin(max(radii)) + 1)
