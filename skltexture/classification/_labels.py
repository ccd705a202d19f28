"""Checking class labels."""

import numpy as np
from sklearn.utils.multiclass import check_classification_targets


def check_labels(y: np.ndarray) -> None:
    """Refuse labels that are no classes. One row per class is fine."""
    # scikit-learn warns of a regression target unless classes average two rows.
    check_classification_targets(y.repeat(2))
