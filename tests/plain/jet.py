"""The recommended features' sums, in whole-image NumPy with complex directions."""

import numpy as np

from skltexture._operators.filters import gaussian_derivatives


def invariants(plane, sigma):
    lx, ly, lxx, lxy, lyy = gaussian_derivatives(plane, sigma, 3).astype(float)
    gradient, bending = lx + 1j * ly, lxx - lyy + 2j * lxy
    edge = abs(gradient) * np.exp(2j * np.angle(gradient))
    bend = abs(bending) * np.cos(np.angle(bending) - np.angle(edge))
    return edge, bending, lxx + lyy, bend


def shape_counts(plane, counted):
    edge, bending, laplacian, bend = (values[counted] for values in invariants(plane, 0.8))
    slope, curvature = abs(edge), abs(bending)
    ratio = np.digitize(np.degrees(np.arctan2(curvature, slope)), [18, 54])
    sign = np.array([2, 0, 1])[np.digitize(np.degrees(np.arctan2(laplacian, curvature)), [-30, 30])]
    turn = np.array([2, 0, 1])[np.digitize(np.degrees(np.arcsin(bend / curvature)), [-22.5, 22.5])]
    fraction, exponent = np.frexp(4 * slope**2 + (curvature**2 + laplacian**2) / 2)
    step = (2 * (exponent - 1 + 32) + (fraction >= 0.75)).clip(0, 95)
    counts = np.zeros((27, 96))
    np.add.at(counts, (9 * ratio + 3 * sign + turn, step), 1)
    return counts


def channels(plane, counted):
    rows = []
    for sigma in 0.8, 1.6:
        edge, bending, laplacian, bend = invariants(plane, sigma)
        magnitudes = abs(edge), abs(bending), laplacian.clip(0), (-laplacian).clip(0)
        rows += [*(np.sqrt(values + 1e-5) - np.sqrt(1e-5) for values in magnitudes), bend]
    return np.array([*rows, plane])[:, counted]


def directions(plane, counted):
    edge, bending, laplacian, _ = invariants(plane, 0.8)
    return edge * counted, bending * laplacian / (abs(laplacian) + abs(bending)) * counted


def turned(field, order):
    return abs(field) * np.exp(1j * order * np.angle(field))


def cell_lengths(field, side):
    for axis in 0, 1:
        field = np.add.reduceat(field, np.arange(0, field.shape[axis], side), axis)
    return abs(field).sum()
