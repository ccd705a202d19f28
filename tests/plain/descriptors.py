"""The descriptors as their papers write them: float64, slow, and with no rule for ties."""

import math

import numpy as np
from scipy import ndimage, signal
from scipy.spatial.distance import cdist


def standardize(image):
    return (image - image.mean()) / image.std()


def inside(array, margin):
    return array[..., margin:-margin, margin:-margin]


def shares(labels, n_labels):
    return np.bincount(labels.ravel(), minlength=n_labels) / labels.size


def ring(image, n_points, radius):
    """Return the samples around every pixel, of shape (P, H, W)."""
    angles = 2 * np.pi * np.arange(n_points) / n_points
    shifts = np.round(radius * np.stack([np.sin(angles), -np.cos(angles)], axis=1), 12)
    return np.array([ndimage.shift(image, shift, order=1, mode="nearest") for shift in shifts])


def signs(image, n_points, radius):
    return inside(ring(image, n_points, radius) >= image, math.ceil(radius))


def riu2(bits):
    transitions = (bits != np.roll(bits, 1, axis=0)).sum(axis=0)
    return np.where(transitions <= 2, bits.sum(axis=0), len(bits) + 1)


def clbp(image, neighborhoods=((8, 1), (16, 2))):
    features = []
    for n_points, radius in neighborhoods:
        margin, size = math.ceil(radius), n_points + 2
        d = inside(ring(image, n_points, radius) - image, margin)
        bright = inside(image >= image.mean(), margin)
        labels = riu2(d >= 0) + size * (riu2(abs(d) >= abs(d).mean()) + size * bright)
        features.append(shares(labels, 2 * size**2))
    return np.concatenate(features)


def lbp_fourier(image, neighborhoods=((8, 1), (16, 2), (24, 3))):
    features = []
    for n_points, radius in neighborhoods:
        bits = signs(image, n_points, radius).reshape(n_points, -1).T
        for n in range(1, n_points):
            runs = [np.roll(np.arange(n_points) < n, r) for r in range(n_points)]
            h = [(bits == run).all(axis=1).mean() for run in runs]
            features += list(abs(np.fft.fft(h))[: n_points // 2 + 1])
        features += [np.mean(riu2(bits.T) == label) for label in (0, n_points, n_points + 1)]
    return np.array(features)


def pattern_frequencies(image, n_points=16, radius=2):
    bits, powers = signs(image, n_points, radius), 2 ** np.arange(n_points)
    codes = np.min([np.tensordot(powers, np.roll(bits, r, 0), 1) for r in range(n_points)], axis=0)
    return np.sort(np.unique(codes, return_counts=True)[1])[::-1] / codes.size


def dominant_lbp(image, n_points=16, radius=2):
    frequencies = pattern_frequencies(image, n_points, radius)
    return frequencies[: np.argmax(frequencies.cumsum() >= 0.8 - 1e-12) + 1]


def lbpv(image, n_points=8, radius=1):
    variances = inside(ring(20 * standardize(image), n_points, radius), math.ceil(radius)).var(0)
    labels = riu2(signs(image, n_points, radius))
    return np.bincount(labels.ravel(), variances.ravel(), n_points + 2) / labels.size


def gabor_lbp(image, n_scales=5, n_directions=8, width=1):
    features, s = [], 2 * np.pi * width
    for scale, direction in np.ndindex(n_scales, n_directions):
        k, t = np.pi / 2 / np.sqrt(2) ** scale, direction * np.pi / n_directions
        radius = math.ceil(3 * s / k - 1e-9)
        y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
        wave = np.exp(1j * k * (x * np.cos(t) + y * np.sin(t))) - np.exp(-(s**2) / 2)
        kernel = k**2 / s**2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * s**2)) * wave
        padded = np.pad(standardize(image), radius, "reflect")
        features.append(
            shares(riu2(signs(abs(signal.fftconvolve(padded, kernel, "valid")), 8, 1)), 10)
        )
    return np.concatenate(features)


def monogenic_lbp(image):
    v, u = np.meshgrid(*(np.fft.fftfreq(n) * n / (n - n % 2) for n in image.shape), indexing="ij")
    rho = np.hypot(u, v)
    r1, r2 = (-1j * w / np.where(rho > 0, rho, 1) for w in (u, v))
    features = []
    for n_points, radius, w in (8, 1, 3.6), (16, 3, 7.2), (24, 5, 14.4):
        band = (
            np.fft.fft2(standardize(image)) * -4 * np.pi**2 * rho**2 * np.exp(-2 * np.pi * rho * w)
        )
        f, fx, fy, fxx, fxy, fyy = (
            inside(np.fft.ifft2(band * by).real, 20) for by in (1, r1, r2, r1**2, r1 * r2, r2**2)
        )
        q = np.maximum(1, np.ceil(5 * np.arctan2(np.hypot(fx, fy), f) / np.pi)).astype(int) - 1
        patterns = inside(riu2(signs(image, n_points, radius)), 20 - radius)
        labels = 10 * patterns + 5 * (fxx * fyy > fxy**2) + q
        features.append(shares(labels, 10 * (n_points + 2)))
    return np.concatenate(features)


def mr8_responses(image):
    def respond(kernel):
        kernel = kernel - kernel.mean()
        return signal.fftconvolve(standardize(image), kernel / abs(kernel).sum(), "valid")

    y, x = np.mgrid[-24:25, -24:25]
    responses = np.zeros((8, *inside(image, 24).shape))
    for scale, direction in np.ndindex(3, 6):
        s, turned = 2**scale, (x + 1j * y) * np.exp(1j * direction * np.pi / 6)
        e = np.exp(-(turned.real**2) / (18 * s**2) - turned.imag**2 / (2 * s**2))
        for channel, kernel in (scale, -turned.imag * e), (3 + scale, (turned.imag**2 - s**2) * e):
            responses[channel] = np.maximum(responses[channel], abs(respond(kernel)))
    g = np.exp(-(x**2 + y**2) / 200)
    responses[6:] = respond(g), respond((x**2 + y**2 - 200) * g)
    norms = np.linalg.norm(responses, axis=0)
    return responses * np.log1p(norms / 0.03) / norms


def mr8(image, textons):
    nearest = cdist(mr8_responses(image).reshape(8, -1).T, textons).argmin(axis=1)
    return shares(nearest, len(textons))


def derivatives(image, sigma, truncate):
    x = np.arange(-math.ceil(truncate * sigma), math.ceil(truncate * sigma) + 1) / sigma
    g = np.exp(-(x**2) / 2) / (sigma * np.sqrt(2 * np.pi))
    taps = g, -x * g, (x**2 - 1) * g
    return [
        ndimage.convolve1d(
            ndimage.convolve1d(image, taps[i], axis=1, mode="nearest"), taps[j], 0, mode="nearest"
        )
        for i, j in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
    ]


def bif(image):
    labels = 0
    for power, sigma in enumerate((1, 2, 4, 8)):
        s10, s01, s20, s11, s02 = derivatives(image - image.mean(), sigma, 5)
        lam, gam = s20 + s02, np.hypot(s20 - s02, 2 * s11)
        lines = (gam + lam) / np.sqrt(2), (gam - lam) / np.sqrt(2)
        labels += 6**power * np.argmax([2 * np.hypot(s10, s01), lam, -lam, *lines, gam], axis=0)
    return shares(labels, 1296)


def mrelbp(image):
    center = ndimage.median_filter(image, 3, mode="reflect")
    features, inner = [], center
    for radius in 2, 4, 6, 8:
        outer = ring(ndimage.median_filter(image, radius + 1, mode="reflect"), 8, radius)
        # Medians repeat, so even a random image has ties.
        ni, rd = riu2(outer >= outer.mean(axis=0) - 1e-9), riu2(outer >= inner - 1e-9)
        ci = center >= inside(center, radius).mean()
        features.append(shares(inside(ni + 10 * rd + 100 * ci, radius), 200))
        inner = outer
    return np.concatenate(features)


def letrist(image):
    codes = []
    for sigma in 1, 2, 4:
        lx, ly, lxx, lxy, lyy = derivatives(standardize(image), sigma, 3)
        g, d = np.hypot(lx, ly), np.hypot(lxx - lyy, 2 * lxy)
        s, r = 0.5 + np.arctan((lxx + lyy) / d) / np.pi, 2 / np.pi * np.arctan(d / g)
        codes.append(
            [np.minimum(3 * s, 2), np.minimum(5 * r, 4), g > 2 * g.mean(), d > 2 * d.mean()]
        )
    s, r, g, d = np.array(codes).astype(int).swapaxes(0, 1)
    pairs = [
        shares(3 * s[a] + s[b] + 9 * (8 * g[a] + 4 * g[b] + 2 * d[a] + d[b]), 144)
        for a, b in ((0, 1), (1, 2))
    ]
    return np.concatenate([*pairs, shares(25 * r[0] + 5 * r[1] + r[2], 125)])
