"""Slow, obvious versions of LBP and of pattern maps."""

import numpy as np
from scipy import ndimage


def label(code, n_points, mapping):
    bits = [code >> point & 1 for point in range(n_points)]
    starts = [point for point in range(n_points) if bits[point] and not bits[point - 1]]
    if mapping == "raw":
        return code
    if mapping == "ri":
        turns = [bits[shift:] + bits[:shift] for shift in range(n_points)]
        return min(sum(bit << point for point, bit in enumerate(turn)) for turn in turns)
    if mapping == "riu2":
        return sum(bits) if len(starts) <= 1 else n_points + 1
    if len(starts) > 1:
        return n_points * (n_points - 1) + 2
    if not starts:
        return bits[0] * (n_points * (n_points - 1) + 1)
    return 1 + (sum(bits) - 1) * n_points + -starts[0] % n_points


def differences(image, n_points, radius):
    """Each point on the circle less the centre, with shape (P, H, W)."""
    image, (rows, columns) = image.astype(float), np.indices(image.shape)
    return np.array(
        [
            ndimage.map_coordinates(
                image,
                [rows - radius * np.sin(angle), columns + radius * np.cos(angle)],
                order=1,
                mode="nearest",
            )
            - image
            for angle in 2 * np.pi * np.arange(n_points) / n_points
        ]
    )


def lbp_map(image, n_points, radius, mapping, slack=1e-9):
    bits = differences(image, n_points, radius) >= -slack
    codes = np.tensordot(2 ** np.arange(n_points), bits, 1)
    margin = int(np.ceil(radius))
    inner = codes[margin:-margin, margin:-margin].tolist()
    labels = [[label(code, n_points, mapping) for code in row] for row in inner]
    return np.pad(labels, margin, constant_values=-1)


def pattern_map(image, templates, match):
    responses = np.array([ndimage.correlate(image, one, mode="mirror") for one in templates])
    if match == "both":
        return np.concatenate([responses, -responses]).argmax(axis=0)
    return (responses if match == "signed" else abs(responses)).argmax(axis=0)
