"""From the held-out scores of good images to a threshold."""

import numpy as np
from scipy import special

_USUAL_SPREAD = 0.1  # Of log scores. It counts as one more image, which steadies a few.
_SUSPECT = 4.0  # In spreads above the median.


def find_suspects(scores: np.ndarray) -> np.ndarray:
    """Say which scores are too high for good images, the worst quarter at most."""
    logs = _logarithms(scores)
    middle = np.median(logs)
    spread = max(1.48 * np.median(abs(logs - middle)), _USUAL_SPREAD)
    is_worst = logs.argsort().argsort() >= len(logs) - (len(logs) + 1) // 4
    return is_worst & (logs > middle + _SUSPECT * spread)


def prediction_bound(scores: np.ndarray, rate: float) -> tuple[float, float]:
    """Return the score that a new good image exceeds at this rate, and the spread of log scores."""
    logs = _logarithms(scores)
    count = len(logs)
    spread = np.sqrt((count * logs.var() + _USUAL_SPREAD**2) / count)
    if rate * (count + 1) >= 2:  # There are enough scores to assume nothing of their distribution.
        return float(np.exp(np.quantile(logs, 1 - rate, method="weibull")) * (1 + 1e-6)), spread
    margin = -special.stdtrit(count, rate) * spread * np.sqrt(1 + 1 / count)
    return float(np.exp(logs.mean() + margin)), spread


def _logarithms(scores: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(scores, 0.3))  # Only noiseless images score lower.
