"""Plain versions of the kernels behind PixelFeatures."""

import numpy as np


def rectified(jet):
    """The responses whose local means are the energies, from eigenvalues and angles."""
    dx, dy, dxx, dxy, dyy = jet.astype(float)
    hessian = np.moveaxis([[dxx, dxy], [dxy, dyy]], (0, 1), (-2, -1))
    low, high = np.moveaxis(np.linalg.eigvalsh(hessian), -1, 0)
    slope = np.hypot(dx, dy)
    blob = (low + high) / 2
    edge = slope * np.exp(2j * np.arctan2(dy, dx))
    line = blob * np.exp(1j * np.arctan2(2 * dxy, dxx - dyy))
    sign = np.sqrt(high.clip(0)) - np.sqrt((-low).clip(0))
    spots = [low.clip(0), (-high).clip(0)]
    directions = [edge.real, edge.imag, line.real, line.imag]
    responses = [slope, abs(blob), (high - low) / 2, *spots, np.sqrt(slope), sign, *directions]
    return np.array(responses), np.array([slope, high, low])


def grains(plane):
    padded = np.pad(plane, 1, "reflect")
    right = padded[1:-1, 2:]
    below = padded[2:, 1:-1]
    laplacian = right + below + padded[1:-1, :-2] + padded[:-2, 1:-1] - 4 * plane
    checks = padded[2:, 2:] - right - below + plane
    return np.array([abs(right - plane) + abs(below - plane), abs(laplacian), abs(checks)])


def guided(plane, guide, sigma, eps, mean):
    """Solve each window's ridge regression, and average the lines that cover a pixel."""
    covariance = mean(guide * plane, sigma) - mean(guide, sigma) * mean(plane, sigma)
    slope = covariance / (mean(guide**2, sigma) - mean(guide, sigma) ** 2 + eps)
    offset = mean(plane, sigma) - slope * mean(guide, sigma)
    return mean(slope, sigma) * guide + mean(offset, sigma)
