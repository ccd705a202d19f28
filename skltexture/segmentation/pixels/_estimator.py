"""Labelling pixels with a scikit-learn classifier of the user's."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..._description.maps import FeatureMaps
from ..._operators.lattices import lattice_shape
from ..._stored import record
from ._perceptron import softmax
from ._samples import Penalties, Sample, Scaling
from ._tiles import follow_edges

_CLASS_POWER = 0.5  # Of a class's number of pixels, for its number of rows.
_SIGMA = 1.25  # Of the smoothing, in samples.
_NUMBERS_AT_ONCE = 2**22


@record
class EstimatorHead(NamedTuple):
    """A fitted classifier of standardised features."""

    estimator: Any
    scaling: Scaling
    kind: str = "estimator"

    @classmethod
    def fit(
        cls, estimator: Any, sample: Sample, penalties: Penalties, random: np.random.Generator
    ) -> "EstimatorHead":
        """Fit a clone. Frequent classes get more rows, since not all classifiers take weights."""
        odds = sample.weighted(_CLASS_POWER).weights
        shares = np.bincount(sample.classes, odds) / np.bincount(sample.classes)
        rates = np.maximum(shares / shares.max(), 200 / np.bincount(sample.classes))
        kept = random.permutation(np.flatnonzero(random.random(len(odds)) < rates[sample.classes]))
        scaling = Scaling.of(sample.features)
        table = scaling.apply(sample.features[kept])
        table += np.sqrt(penalties.shrinkage) * random.standard_normal(table.shape, np.float32)
        return cls(clone(estimator).fit(table, sample.classes[kept]), scaling)

    def probabilities(self, maps: FeatureMaps, guide: np.ndarray) -> np.ndarray:
        """Classify the samples of the finest map, and return probabilities for every pixel."""
        step = max(int(maps.steps.min()), 1)
        height, width = lattice_shape(maps.shape, step)
        count = max(_NUMBERS_AT_ONCE // len(maps.columns), 1)
        parts = []
        for start in range(0, height * width, count):
            rows, columns = np.divmod(np.arange(start, min(start + count, height * width)), width)
            table = self.scaling.apply(maps.at(step * rows, step * columns))
            parts.append(_class_shares(self.estimator, table).astype(np.float32))
        return follow_edges(np.hstack(parts).reshape(-1, height, width), guide, step, _SIGMA)


def _class_shares(estimator: Any, table: np.ndarray) -> np.ndarray:
    """Return (n_classes, n_rows) from the richest method that the classifier has."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(table).T
    if hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(table).T
        return softmax(np.array([-scores, scores]) if scores.ndim == 1 else 2 * scores)
    return estimator.predict(table) == estimator.classes_[:, None]
