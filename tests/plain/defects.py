"""Plain, slow versions of the kernels in skltexture.defects."""

import numpy as np
from scipy import ndimage


def template_energies(plane, templates, is_whole):
    height, width = is_whole.shape
    sums = np.zeros((len(templates) + 1, -(-height // 4), -(-width // 4)))
    for y, x in np.argwhere(is_whole):
        responses = templates @ plane[y : y + 5, x : x + 5].ravel()
        sums[:, y // 4, x // 4] += np.append(responses**2, 1)
    return sums[:-1], sums[-1]


def line_sums(plane, has_data):
    smooth = ndimage.gaussian_filter(plane.astype(float), 0.7, mode="nearest", radius=3)
    xx = ndimage.correlate(smooth, [[1, -2, 1]], mode="nearest")
    yy = ndimage.correlate(smooth, [[1], [-2], [1]], mode="nearest")
    xy = ndimage.correlate(smooth, np.outer([-1, 0, 1], [-1, 0, 1]) / 4, mode="nearest")
    sums = []
    for angle in np.arange(16) * np.pi / 16:
        down = np.sin(angle)
        across = np.cos(angle)
        curvature = down**2 * xx - 2 * down * across * xy + across**2 * yy
        longer = max(abs(down), abs(across))
        count = 2 * round(7 * longer)
        line = np.zeros((29, 29))
        for step in range(-count, count + 1):
            line[14 + round(step * down / longer), 14 + round(step * across / longer)] = 1
        sums.append(ndimage.correlate(curvature * has_data, line, mode="constant"))
    return np.array(sums)
