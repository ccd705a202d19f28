"""Slow, obvious versions of the decomposition's kernels."""

import numpy as np
from scipy import ndimage
from scipy.interpolate import CloughTocher2DInterpolator


def support_points(image, saddles="hessian", saddle_radius=2, extrema_radius=1):
    """For images without flat peaks, whose values tie exactly or not at all."""
    image = image.astype(float)
    window = np.ones((2 * extrema_radius + 1,) * 2, bool)
    window[extrema_radius, extrema_radius] = False
    around = {"footprint": window, "mode": "constant"}
    maxima = image > ndimage.maximum_filter(image, cval=-np.inf, **around)
    minima = image < ndimage.minimum_filter(image, cval=np.inf, **around)
    if saddles is None:
        return maxima, minima

    padded, (height, width) = np.pad(image, 1, "reflect"), image.shape

    def at(dy, dx):
        return padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]

    if saddles == "hessian":
        uxx, uyy = at(0, 1) + at(0, -1) - 2 * image, at(1, 0) + at(-1, 0) - 2 * image
        uxy = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4
        tie = 32 * 2.0**-23 * np.ptp(image)
        is_saddle = uxx * uyy - uxy**2 < -4 * tie * (abs(uxx) + abs(uyy) + abs(uxy) + tie)
    else:
        lines = np.array([[at(y, x), at(-y, -x)] for y, x in [(0, 1), (1, 0), (1, 1), (1, -1)]])
        is_saddle = (image > lines.max(1)).any(0) & (image < lines.min(1)).any(0)
    is_saddle &= ~maxima & ~minima
    box = np.ones((2 * saddle_radius + 1,) * 2, int)
    votes = ndimage.correlate(maxima.astype(int) - minima, box, mode="constant")
    return maxima | is_saddle & (votes > 0), minima | is_saddle & (votes < 0)


def scipy_bemd(image, n_modes=2, n_sifts=1, **rule):
    """BEMD on SciPy's Clough-Tocher interpolant."""
    residue, modes = image.astype(float), []
    pixels = tuple(np.indices(image.shape) + 6)
    for _ in range(n_modes):
        mode = residue
        for _ in range(n_sifts):
            padded, envelopes = np.pad(mode, 6, "reflect"), []
            for marks in support_points(mode, **rule):
                marks = np.pad(marks, 6, "reflect")
                surface = CloughTocher2DInterpolator(
                    np.argwhere(marks), padded[marks], fill_value=padded[marks].mean()
                )
                envelopes.append(surface(pixels))
            mode = mode - (envelopes[0] + envelopes[1]) / 2
        modes.append(mode)
        residue = residue - mode
    return np.array([*modes, residue])


def coordinates(points):
    """Return a mesh's points as rows of (x, y), where the image's first pixel is (0, 0)."""
    return np.stack(np.divmod(points, 2**32)[::-1], axis=1) - 1


def surface(mesh, values, shape, cubic):
    """Evaluate each triangle's Bezier patch from its ten control points, without damping."""
    points = coordinates(mesh.points).astype(float)
    gradients = np.zeros((len(points), 2))
    for index, point in enumerate(points):
        others = mesh.edges[(mesh.edges == index)[:, ::-1]]
        steps = points[others] - point
        weights = np.linalg.norm(steps, axis=1) ** -1.5
        rises = (values[others] - values[index]) * weights
        gradients[index] = np.linalg.lstsq(steps * weights[:, None], rises)[0]

    result = np.full(shape, np.nan)
    rows, columns = np.indices(shape).reshape(2, -1)
    for triangle in mesh.triangles:
        corners, heights = points[triangle], values[triangle]
        shares = np.linalg.solve([*corners.T, [1, 1, 1]], [columns, rows, np.ones(len(rows))])
        total = heights @ shares
        if cubic:
            controls = {
                (i, j): heights[i] + gradients[triangle[i]] @ (corners[j] - corners[i]) / 3
                for i in range(3)
                for j in range(3)
                if i != j
            }
            middle = 1.5 * np.mean(list(controls.values())) - 0.5 * heights.mean()
            total = heights @ shares**3 + 6 * middle * shares.prod(axis=0)
            total += sum(3 * c * shares[i] ** 2 * shares[j] for (i, j), c in controls.items())
        inside = (shares > -1e-9).all(axis=0)
        result[rows[inside], columns[inside]] = total[inside]
    return result.clip(values.min(), values.max())
