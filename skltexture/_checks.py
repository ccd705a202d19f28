"""Parameter checks whose errors say what was wrong and what to pass."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np


def is_integer(value: Any) -> bool:
    """Say whether a value is a whole number and no boolean."""
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def is_auto(value: Any) -> bool:
    """Say whether a value is "auto". An array would be compared element by element."""
    return isinstance(value, str) and value == "auto"


def is_sequence(value: Any) -> bool:
    """Say whether a value is a list of values in order."""
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def check_integer(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """Return a whole number from ``low`` to ``high``, both included."""
    if not (is_integer(value) and low <= value <= high):
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {bounds}, got {value!r}.")
    return int(value)


def check_real(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """Return a finite number from ``low`` (or ``above`` it) to ``high``."""
    is_real = is_integer(value) or isinstance(value, float | np.floating)
    if not (is_real and math.isfinite(value) and low <= value <= high) or (above and value == low):
        bounds = f"above {low}" if above else f"of at least {low}"
        bounds += "" if high == math.inf else f" and at most {high}"
        raise ValueError(f"{name} must be a number {bounds}, got {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    """Refuse a value that is none of the choices."""
    if not (isinstance(value, str | None) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def check_n_jobs(n_jobs: Any) -> None:
    """Refuse a value that joblib would not take as a number of workers."""
    if n_jobs is not None and not (is_integer(n_jobs) and n_jobs != 0):
        raise ValueError(f"n_jobs must be None, a count, or -1 for all cores, got {n_jobs!r}.")


def check_flag(name: str, value: Any) -> None:
    """Refuse a value that is neither True nor False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}.")


def check_present(name: str, values: Any) -> None:
    """Refuse labels or groups of which one is missing. NumPy would turn NaN into the word "nan"."""
    if values is None or (isinstance(values, np.ndarray) and values.dtype != object):
        return
    for position, value in enumerate(np.asarray(values, object).ravel()):
        # pandas' NA is neither equal nor unequal to itself.
        if value is None or str(value == value) != "True":
            raise ValueError(f"Input contains NaN or None: {name}[{position}] is {value!r}.")
