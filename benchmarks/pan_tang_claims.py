"""Two of Pan and Tang's side claims: where lighting goes, and how many saddles T moves."""

import numpy as np
from PIL import Image

from skltexture import bemd, support_points

from .timing import print_table


def lighting_shares(image, n_modes):
    """Relight an image, and return each plane's share of the energy of the planes' changes."""
    slope = np.linspace(-1, 1, image.shape[1])
    relit = image + 0.2 * image.mean() * slope, image * (1 + 0.2 * slope)
    planes = bemd(image, n_modes)
    energies = np.array([((bemd(each, n_modes) - planes) ** 2).sum(axis=(1, 2)) for each in relit])
    shares = 100 * energies / energies.sum(axis=1, keepdims=True)
    return np.stack([shares[:, :2].sum(axis=1), shares[:, 2:-1].sum(axis=1), shares[:, -1]], axis=1)


def saddle_shares(image):
    """For each T, compare the saddles' votes with those at T = 2, in percent of all that vote."""

    def sides(**rule):
        maxima, minima = support_points(image, **rule)
        return maxima.astype(int) - minima

    extrema = sides(saddles=None)
    votes = np.array([sides(saddle_radius=radius) - extrema for radius in range(1, 6)])
    counts = votes != 0, votes * votes[1] < 0, votes != votes[1]
    imbalance = abs(votes.sum(axis=(1, 2)))
    return 100 * np.transpose([*np.sum(counts, axis=(2, 3)), imbalance]) / votes.any(axis=0).sum()


def report(paths):
    images = [np.asarray(Image.open(path).convert("F"), float) for path in paths]
    print_table(
        ["Lighting", "n_modes", "BIMFs 1 and 2", "Later BIMFs", "Residue"],
        (
            [kind, n_modes, *shares.round(1)]
            for n_modes in (2, 5)
            for kind, shares in zip(
                ["Added ramp", "Gain ramp"],
                np.mean([lighting_shares(image, n_modes) for image in images], axis=0),
                strict=True,
            )
        ),
    )
    shares = np.mean([saddle_shares(image) for image in images], axis=0).round(1)
    print_table(
        ["T", "Kept", "On the other side from T = 2", "Changed at all", "Maxima against minima"],
        ([radius, *row] for radius, row in enumerate(shares, 1)),
    )
