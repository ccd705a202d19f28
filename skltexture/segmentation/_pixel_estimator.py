"""Labelling pixels with a scikit-learn classifier of the user's."""

from typing import Any

import numpy as np
from sklearn.base import clone

from .._operators.counting import FeatureMap
from .._operators.lattices import lattice_shape, values_at
from ._pixel_models import Columns, Sample, Scaling, softmax
from ._pixel_pieces import follow_edges

_CLASS_POWER = 0.5  # Of a class's number of pixels, for its number of rows.
_SIGMA = 1.25  # Of the smoothing, in samples.
_NUMBERS_AT_ONCE = 2**22


def learn_estimator(
    estimator: Any, sample: Sample, columns: Columns, random: np.random.Generator
) -> dict[str, Any]:
    """Fit a clone to standardised rows. Frequent classes get more, as not all take weights."""
    odds = sample.weighted(_CLASS_POWER).weights
    shares = np.bincount(sample.classes, odds) / np.bincount(sample.classes)
    rates = np.maximum(shares / shares.max(), 200 / np.bincount(sample.classes))
    kept = random.permutation(np.flatnonzero(random.random(len(odds)) < rates[sample.classes]))
    scaling = Scaling.of(sample.features)
    table = scaling.apply(sample.features[kept])
    table += np.sqrt(columns.doubt) * random.standard_normal(table.shape, np.float32)
    fitted = clone(estimator).fit(table, sample.classes[kept])
    return {"kind": "estimator", "estimator": fitted, **scaling._asdict()}


def estimator_probabilities(
    model: dict[str, Any], maps: list[FeatureMap], guide: np.ndarray
) -> np.ndarray:
    """Classify the samples of the finest map, and return probabilities for every pixel."""
    step = max(int(min(one.step for one in maps)), 1)
    height, width = lattice_shape(guide.shape, step)
    scaling = Scaling(model["means"], model["scales"])
    count = max(_NUMBERS_AT_ONCE // len(scaling.means), 1)
    parts = []
    for start in range(0, height * width, count):
        rows, columns = np.divmod(np.arange(start, min(start + count, height * width)), width)
        table = scaling.apply(values_at(maps, step * rows, step * columns))
        parts.append(_class_shares(model["estimator"], table).astype(np.float32))
    return follow_edges(np.hstack(parts).reshape(-1, height, width), guide, step, _SIGMA)


def _class_shares(estimator: Any, table: np.ndarray) -> np.ndarray:
    """Return (n_classes, n_rows) from the richest method that the classifier has."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(table).T
    if hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(table).T
        return softmax(np.array([-scores, scores]) if scores.ndim == 1 else 2 * scores)
    return estimator.predict(table) == estimator.classes_[:, None]
