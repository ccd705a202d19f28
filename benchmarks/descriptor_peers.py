"""The descriptors as a capable user would write them, with SciPy's or with OpenCV's filters.

Both versions work in float32, build their kernels once, and vectorise everything else in NumPy.
"""

import functools
import math

import cv2
import numpy as np
import scipy.fft
from scipy import ndimage, signal
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from sklearn.metrics import pairwise_distances_argmin

GRAYCOPROPS = ["contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation"]
GRAYCOPROPS += ["mean", "variance", "std", "entropy"]


class SciPyPeer:
    """NumPy, SciPy and scikit-image."""

    def separable(self, image, across, down, mirror=False):
        mode = "mirror" if mirror else "nearest"
        rows = ndimage.correlate1d(image, across, axis=1, mode=mode)
        return ndimage.correlate1d(rows, down, axis=0, mode=mode)

    def valid_bank(self, image, bank):
        return signal.fftconvolve(image[None], bank, "valid", axes=(1, 2))

    def gabor_magnitudes(self, image, scale):
        across, down = gabor_waves(scale)
        padded = np.pad(image, across.shape[1] // 2, "reflect")
        return abs(self.valid_bank(padded, down[:, :, None] * across[:, None]))

    def spectral_bank(self, image, bank):
        half = bank[..., : image.shape[1] // 2 + 1]
        return scipy.fft.irfft2(scipy.fft.rfft2(image) * half, image.shape)

    def median(self, image, window):
        return ndimage.median_filter(image, window, mode="reflect")

    def ring(self, image, n_points, radius):
        """Return the bilinear samples around the inner pixels, of shape (P, H - 2R, W - 2R)."""
        height, width = (side - 2 * radius for side in image.shape)
        samples = np.zeros((n_points, height, width), np.float32)
        for sample, taps in zip(samples, ring_kernels(n_points, radius), strict=True):
            for y, x in zip(*taps.nonzero(), strict=True):
                sample += taps[y, x] * image[y : y + height, x : x + width]
        return samples

    def riu2_lbp(self, image, n_points, radius):
        # This beats scikit-image's local_binary_pattern, which serves only for the other mappings.
        return riu2(self.ring(image, n_points, radius) >= inside(image, radius))

    def other_lbp(self, image, n_points, radius, method):
        return inside(local_binary_pattern(image, n_points, radius, method), radius).astype(np.intp)

    def clbp(self, image):
        image, features = image.astype(np.float32), []
        for n_points, radius in (8, 1), (16, 2):
            center, size = inside(image, radius), n_points + 2
            differences = self.ring(image, n_points, radius) - center
            distances = abs(differences)
            rest = riu2(distances >= distances.mean()) + size * (center >= image.mean())
            features.append(shares(riu2(differences >= 0) + size * rest, 2 * size**2))
        return np.concatenate(features)

    def lbp_fourier(self, image):
        features = []
        for n_points, radius in (8, 1), (16, 2), (24, 3):
            labels = self.other_lbp(image, n_points, radius, "nri_uniform")
            bins = shares(labels, n_points * (n_points - 1) + 3)
            circles = abs(np.fft.rfft(bins[1:-2].reshape(-1, n_points)))
            features += [circles.ravel(), bins[:1], bins[-2:]]
        return np.concatenate(features)

    def dominant_lbp(self, image, n_patterns):
        counts = np.bincount(self.other_lbp(image, 16, 2, "ror").ravel())
        return np.sort(counts)[::-1][:n_patterns] / counts.sum()

    def lbpv(self, image):
        image = image.astype(np.float32)
        samples = self.ring(image, 8, 1)
        labels, variances = riu2(samples >= inside(image, 1)), samples.var(axis=0)
        return np.bincount(labels.ravel(), variances.ravel(), 10) * 400 / image.var() / labels.size

    def gabor_lbp(self, image):
        image = standardize(image)
        magnitudes = (each for scale in range(5) for each in self.gabor_magnitudes(image, scale))
        return np.concatenate([shares(self.riu2_lbp(each, 8, 1), 10) for each in magnitudes])

    def monogenic_lbp(self, image):
        bands = self.spectral_bank(standardize(image), riesz_bank(image.shape))
        image, features = image.astype(np.float32), []
        for (n_points, radius), band in zip(
            [(8, 1), (16, 3), (24, 5)], np.split(bands, 3), strict=True
        ):
            f, fx, fy, fxx, fxy, fyy = inside(band, 20)
            phase = np.arctan2(np.sqrt(fx**2 + fy**2), f) * np.float32(5 / np.pi)
            patterns = self.riu2_lbp(inside(image, 20 - radius), n_points, radius)
            labels = 10 * patterns + 5 * (fxx * fyy > fxy**2) + np.minimum(phase, 4).astype(int)
            features.append(shares(labels, 10 * (n_points + 2)))
        return np.concatenate(features)

    def mr8(self, image, textons):
        responses = self.valid_bank(standardize(image), mr8_bank()).reshape(38, -1)
        strongest = abs(responses[:36]).reshape(6, 6, -1).max(axis=1)
        vectors = np.concatenate([strongest, responses[36:]])
        norms = np.linalg.norm(vectors, axis=0)
        vectors *= np.log1p(norms / 0.03) / norms
        return shares(pairwise_distances_argmin(vectors.T, textons), len(textons))

    def invariants(self, image, sigma, truncate):
        taps = gaussian_taps(sigma, truncate)
        lx, ly, lxx, lxy, lyy = (
            self.separable(image, taps[i], taps[j])
            for i, j in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
        )
        return np.sqrt(lx**2 + ly**2), lxx + lyy, np.sqrt((lxx - lyy) ** 2 + 4 * lxy**2)

    def bif(self, image):
        image, labels = standardize(image), 0
        for sigma in 8, 4, 2, 1:
            gradient, lam, gam = self.invariants(image, sigma, 5)
            lines = (gam + lam) * 0.5**0.5, (gam - lam) * 0.5**0.5
            labels = 6 * labels + np.argmax([2 * gradient, lam, -lam, *lines, gam], axis=0)
        return shares(labels, 1296)

    def mrelbp(self, image):
        center = self.median(image, 3).astype(np.float32)
        features, inner = [], center
        for radius in 2, 4, 6, 8:
            medians = center if radius == 2 else self.median(image, radius + 1).astype(np.float32)
            outer, middle = self.ring(medians, 8, radius), inside(center, radius)
            ni, rd = riu2(outer >= outer.mean(axis=0)), riu2(outer >= inside(inner, 2))
            features.append(shares(ni + 10 * rd + 100 * (middle >= middle.mean()), 200))
            inner = outer
        return np.concatenate(features)

    def letrist(self, image):
        image, s, r, g, d = standardize(image), [], [], [], []
        for sigma in 1, 2, 4:
            gradient, laplacian, curvature = self.invariants(image, sigma, 3)
            shape = 1.5 + np.arctan2(laplacian, curvature) * (3 / math.pi)
            s.append(np.minimum(shape.astype(np.uint8), 2))
            r.append(
                np.minimum((np.arctan2(curvature, gradient) * (10 / math.pi)).astype(np.uint8), 4)
            )
            g.append((gradient > 2 * gradient.mean()).view(np.uint8))
            d.append((curvature > 2 * curvature.mean()).view(np.uint8))
        pairs = [
            shares(3 * s[a] + s[b] + 9 * (8 * g[a] + 4 * g[b] + 2 * d[a] + d[b]), 144)
            for a, b in ((0, 1), (1, 2))
        ]
        return np.concatenate([*pairs, shares(25 * r[0] + 5 * r[1] + r[2], 125)])

    def haralick(self, image):
        low, high = int(image.min()), int(image.max())
        grey = np.minimum((np.arange(256) - low) * 32 // (high - low), 31).astype(np.uint8)[image]
        angles = np.arange(4) * np.pi / 4
        matrices = graycomatrix(grey, [1, 2, 4], angles, 32, symmetric=True, normed=True)
        return np.transpose([graycoprops(matrices, name).mean(1) for name in GRAYCOPROPS]).ravel()


class OpenCVPeer(SciPyPeer):
    """The same, with every filter and every ring sample done by OpenCV."""

    def separable(self, image, across, down, mirror=False):
        border = cv2.BORDER_REFLECT_101 if mirror else cv2.BORDER_REPLICATE
        return cv2.sepFilter2D(image, -1, across, down, borderType=border)

    def valid_bank(self, image, bank):
        return np.array([inside(cv2.filter2D(image, -1, each), len(each) // 2) for each in bank])

    def gabor_magnitudes(self, image, scale):
        for across, down in zip(*gabor_waves(scale), strict=True):
            cos_cos, cos_sin, sin_cos, sin_sin = (
                self.separable(image, x.copy(), y.copy(), mirror=True)
                for x in (across.real, across.imag)
                for y in (down.real, down.imag)
            )
            yield cv2.magnitude(cos_cos - sin_sin, cos_sin + sin_cos)

    def spectral_bank(self, image, bank):
        spectrum = cv2.dft(image, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]
        products = ((spectrum * each)[..., None].view(np.float32) for each in bank)
        return np.array([cv2.idft(each, flags=cv2.DFT_REAL_OUTPUT) for each in products])

    def median(self, image, window):
        return cv2.medianBlur(image, window)  # Past 5 x 5, only bytes work.

    def ring(self, image, n_points, radius):
        samples = np.empty((n_points, *image.shape), np.float32)
        for sample, taps in zip(samples, ring_kernels(n_points, radius), strict=True):
            # OpenCV turns to the FFT for large kernels, so each is cut down to its 2 x 2 taps.
            top, left = (min(index.min(), 2 * radius - 1) for index in taps.nonzero())
            small, source = taps[top : top + 2, left : left + 2], image[top:, left:]
            cv2.filter2D(source, -1, small, sample[: len(source), : source.shape[1]], (0, 0))
        return samples[:, : -2 * radius, : -2 * radius]

    def other_lbp(self, image, n_points, radius, method):
        image = image.astype(np.float32)
        bits = self.ring(image, n_points, radius) >= inside(image, radius)
        codes = np.zeros(bits.shape[1:], np.uint32)
        for point, bit in enumerate(bits):
            codes |= bit * np.uint32(1 << point)
        return code_table(n_points, method)[codes]


def standardize(image):
    image = image.astype(np.float32)
    return (image - image.mean()) / image.std()


def inside(array, margin):
    return array[..., margin:-margin, margin:-margin]


def shares(labels, n_labels):
    return np.bincount(labels.ravel(), minlength=n_labels) / labels.size


def riu2(bits):
    transitions = (bits[1:] != bits[:-1]).sum(axis=0, dtype=np.uint8)
    ones = bits.sum(axis=0, dtype=np.uint8)
    return np.where(transitions <= 2, ones, np.uint8(len(bits) + 1)).astype(np.int16)


@functools.cache
def code_table(n_points, method):
    def turn(codes, by):
        return (codes << by | codes >> (n_points - by)) & (2**n_points - 1)

    if method == "ror":
        return np.min([turn(np.arange(2**n_points), by) for by in range(n_points)], axis=0)
    runs = [turn(2**n - 1, -r % n_points) for n in range(1, n_points) for r in range(n_points)]
    table = np.full(2**n_points, len(runs) + 2, np.uint16)
    table[[0, *runs, 2**n_points - 1]] = np.arange(len(runs) + 2)
    return table


@functools.cache
def ring_kernels(n_points, radius):
    angles, at = 2 * np.pi * np.arange(n_points)[:, None] / n_points, np.arange(-radius, radius + 1)
    down, across = (
        np.maximum(1 - abs(at - (radius * way).round(9)), 0)
        for way in (-np.sin(angles), np.cos(angles))
    )
    return np.float32(down[:, :, None] * across[:, None])


@functools.cache
def gaussian_taps(sigma, truncate):
    x = np.arange(-truncate * sigma, truncate * sigma + 1) / sigma
    bell = np.exp(-(x**2) / 2) / (sigma * math.sqrt(2 * math.pi))
    return np.float32([bell, x * bell, (x**2 - 1) * bell])


@functools.cache
def gabor_waves(scale):
    wavelength, angles = 4 * 2 ** (scale / 2), np.arange(8)[:, None] * np.pi / 8
    x = np.arange(-math.ceil(3 * wavelength), math.ceil(3 * wavelength) + 1) / wavelength
    slopes = np.array([np.cos(angles), np.sin(angles)])
    return np.complex64(np.exp(-(x**2) / 2 + 2j * np.pi * slopes * x) / wavelength)


@functools.lru_cache(maxsize=1)
def riesz_bank(shape):
    v, u = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
    rho = np.maximum(np.hypot(u, v), 1e-9)
    r1, r2 = -1j * u / rho, -1j * v / rho
    bands = (-(rho**2) * np.exp(-2 * np.pi * rho * w) for w in (3.6, 7.2, 14.4))
    parts = 1, r1, r2, r1 * r1, r1 * r2, r2 * r2
    return np.array([np.complex64(band * part) for band in bands for part in parts])


@functools.cache
def mr8_bank():
    y, x = np.mgrid[-24:25, -24:25]
    turned = (x + 1j * y) * np.exp(1j * np.pi / 6 * np.arange(6))[:, None, None]
    s, bell = np.reshape([1, 2, 4], (3, 1, 1, 1)), np.exp(-(x**2 + y**2) / 200)
    envelope = np.exp(-(turned.real**2) / (18 * s**2) - turned.imag**2 / (2 * s**2))
    oriented = np.reshape(
        [turned.imag * envelope, (turned.imag**2 - s**2) * envelope], (36, 49, 49)
    )
    bank = np.array([*oriented, bell, (x**2 + y**2 - 200) * bell])
    bank -= bank.mean(axis=(1, 2), keepdims=True)
    return np.float32(bank / abs(bank).sum(axis=(1, 2), keepdims=True))
