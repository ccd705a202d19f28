"""What a stored model is asked."""

import numpy as np

METHODS = (
    *("transform", "predict", "predict_proba", "decision_function", "score_samples"),
    *("defect_maps", "split", "labels_"),
)


def answers(model, inputs, methods=METHODS):
    """Return what a model says of some inputs, by each of the methods that it has."""
    return {name: _answer(model, name, inputs) for name in methods if hasattr(model, name)}


def _answer(model, name, inputs):
    if name == "split":
        return np.array([train for train, _ in model.split(inputs, np.arange(len(inputs)) % 2)])
    return model.labels_ if name == "labels_" else np.asarray(getattr(model, name)(inputs))
