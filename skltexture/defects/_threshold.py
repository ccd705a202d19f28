"""From the held-out scores of good images to a threshold. All of it works on their logarithms."""

import numpy as np
from scipy import special

# Good images' log scores deviate by 0.1 to 0.45 on the sets that were tried. This much counts as
# one more image, which steadies an estimate from a few.
_USUAL_DEVIATION = 0.15
_PLAINLY_BAD = np.log(4)  # Above the median. Good parts with a stray mark reached three times it.


def find_suspects(scores: np.ndarray) -> np.ndarray:
    """Say which scores are too high to learn from, the worst quarter at most."""
    logs = _logarithms(scores)
    is_worst = logs.argsort().argsort() >= len(logs) - (len(logs) + 1) // 4
    return is_worst & (logs > _ceiling(logs))


def prediction_bound(scores: np.ndarray, rate: float) -> tuple[float, float]:
    """Return the score that a new good image exceeds at this rate, and the logs' deviation.

    A suspect may be a rare good image or a bad one. Dropping all of them tripled the false alarms
    on real parts, and keeping them as they are would let one bad image hide the rest.
    """
    logs = _logarithms(scores)
    logs = logs[~find_suspects(scores) | (logs < np.median(logs) + _PLAINLY_BAD)]
    logs = np.minimum(logs, _ceiling(logs))
    count = len(logs)
    deviation = float(np.sqrt(logs.var() + _USUAL_DEVIATION**2 / count))
    if rate * (count + 1) >= 2:  # There are enough scores to assume nothing of their distribution.
        return float(np.exp(np.quantile(logs, 1 - rate, method="weibull") + 1e-6)), deviation
    # A score is a maximum, and so follows Gumbel's law. Student's factor widens its quantile for
    # having few scores: from 4 to 14 of them, the product is within 15% of a simulated bound.
    gumbel = -(np.log(-np.log1p(-rate)) + np.euler_gamma) * np.sqrt(6) / np.pi
    student = special.stdtrit(count, rate) / special.ndtri(rate) * (1 + 1 / count)
    return float(np.exp(logs.mean() + gumbel * student * deviation)), deviation


def _ceiling(logs: np.ndarray) -> float:
    """Return four robust deviations above the median, and at least 1.8 times its score.

    Plainly bad scores have no say in it, or two of them among a few would hide each other.
    """
    logs = logs[logs < np.median(logs) + _PLAINLY_BAD]
    middle = np.median(logs)
    return middle + 4 * max(1.48 * np.median(abs(logs - middle)), _USUAL_DEVIATION)


def _logarithms(scores: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(scores, 0.3))  # Only noiseless images score lower.
