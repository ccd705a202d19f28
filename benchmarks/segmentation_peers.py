"""What a capable user would write to segment textures with OpenCV or scikit-image."""

import cv2
import numpy as np
from skimage.feature import multiscale_basic_features
from skimage.filters import threshold_multiotsu
from skimage.future import fit_segmenter, predict_segmenter
from sklearn.ensemble import RandomForestClassifier

from skltexture import PCAPatternMap

cv2.setNumThreads(1)
TEMPLATES = PCAPatternMap().fit([np.zeros((8, 8))]).templates_.astype(np.float32)


def opencv_segments(image, n_segments, window=60):
    """Zeng et al.'s method: filter2D, blur, and kmeans on every pixel from three starts."""
    grey = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image).astype("f4")
    patterns = np.argmax([cv2.filter2D(grey, -1, template) for template in TEMPLATES], axis=0)
    shares = [
        cv2.blur((patterns == label).astype(np.float32), (window, window))
        for label in range(len(TEMPLATES))
    ]
    features = cv2.merge(shares).reshape(grey.size, -1)
    features.sort(axis=1)
    cv2.setRNGSeed(0)
    until = cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 100, 1e-4
    labels = cv2.kmeans(features, n_segments, None, until, 3, cv2.KMEANS_PP_CENTERS)[1]
    return labels.reshape(grey.shape)


def otsu_segments(images, n_segments):
    """Multi-Otsu thresholds of the blurred grey levels, with each image standardised."""
    planes = []
    for image in images:
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
        grey = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
        planes.append((grey - grey.mean()) / grey.std())
    values = np.concatenate([plane.ravel() for plane in planes])
    thresholds = threshold_multiotsu(values, n_segments)
    return [np.digitize(plane, thresholds) for plane in planes]


def forest_segments(image, scribbles):
    """scikit-image's trainable segmentation, with edges too, and its gallery's forest."""
    channel_axis = -1 if image.ndim == 3 else None
    features = multiscale_basic_features(
        image, sigma_min=1, sigma_max=16, channel_axis=channel_axis, workers=1
    )
    forest = RandomForestClassifier(50, max_depth=10, random_state=0)
    return predict_segmenter(features, fit_segmenter(scribbles + 1, features, forest)) - 1
