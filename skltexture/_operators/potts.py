"""Smoothing a grid's label costs with a Potts prior, which charges for boundaries by length."""

import numpy as np

from .jit import kernel

# The four neighbours that come later in reading order. A diagonal step crosses more boundaries.
_STEPS = np.array([(0, 1), (1, -1), (1, 0), (1, 1)])
_LENGTHS = np.array([1, 0.5**0.5, 1, 0.5**0.5], np.float32)
_N_SWEEPS = 4


def potts_labels(costs: np.ndarray, smoothness: float) -> np.ndarray:
    """Label a grid so that the sum of its ``(H, W, K)`` costs and of its boundaries is low.

    This is sequential tree-reweighted message passing: V. Kolmogorov, "Convergent tree-reweighted
    message passing for energy minimization", IEEE TPAMI, 2006.
    """
    beliefs = np.array(costs, np.float32, order="C")
    height, width, n_labels = beliefs.shape
    forward, backward = np.zeros((2, height, width, len(_STEPS), n_labels), np.float32)
    penalties = np.float32(smoothness) * _LENGTHS
    for sweep in range(_N_SWEEPS):
        if sweep % 2 == 0:
            _pass_messages(beliefs, forward, backward, penalties, 1)
        else:
            _pass_messages(beliefs, backward, forward, penalties, -1)
    return beliefs.argmin(axis=2)


@kernel
def _pass_messages(
    beliefs: np.ndarray, sent: np.ndarray, received: np.ndarray, penalties: np.ndarray, sense: int
) -> None:
    """Sweep the grid once. A message is stored at the cell that it goes to."""
    height, width, n_labels = beliefs.shape
    share = np.float32(1 / len(_STEPS))  # Each cell lies on this many chains.
    message = np.empty(n_labels, np.float32)
    for row in range(height):
        y = row if sense > 0 else height - 1 - row
        for column in range(width):
            x = column if sense > 0 else width - 1 - column
            for step in range(len(_STEPS)):
                to_y, to_x = y + sense * _STEPS[step, 0], x + sense * _STEPS[step, 1]
                if not (0 <= to_y < height and 0 <= to_x < width):
                    continue
                lowest = np.float32(np.inf)
                for label in range(n_labels):
                    message[label] = share * beliefs[y, x, label] - received[y, x, step, label]
                    lowest = min(lowest, message[label])
                for label in range(n_labels):
                    value = min(message[label] - lowest, penalties[step])
                    beliefs[to_y, to_x, label] += value - sent[to_y, to_x, step, label]
                    sent[to_y, to_x, step, label] = value
