"""From binary codes of P bits to labels (Ojala, Pietikainen and Maenpaa, 2002)."""

import functools
import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .._checks import check_choice
from .jit import inline, kernel

MAPPINGS = ("u2", "riu2", "ri", "raw")

_U2, _RIU2, _RI = map(MAPPINGS.index, ("u2", "riu2", "ri"))
_NO_TABLE = np.empty(0, np.uint32)


def check_mapping(mapping: Any) -> None:
    """Refuse an unknown mapping."""
    if isinstance(mapping, str) and mapping == "uniform":
        raise ValueError(
            "mapping='uniform' means different things in different libraries. Pass 'u2' (59 bins "
            "at P = 8) or the rotation-invariant 'riu2' (10 bins)."
        )
    check_choice("mapping", mapping, MAPPINGS)


def n_labels(mapping: str, n_points: int) -> int:
    """Return how many labels a mapping has."""
    n_points = int(n_points)
    if mapping == "u2":
        return n_points * (n_points - 1) + 3
    if mapping == "riu2":
        return n_points + 2
    if mapping == "ri":  # Burnside's lemma.
        return sum(2 ** math.gcd(shift, n_points) for shift in range(n_points)) // n_points
    return 2**n_points


def to_labels(codes: np.ndarray, mapping: str, n_points: int) -> np.ndarray:
    """Overwrite contiguous uint32 codes with labels below `n_labels`, and return them as int32."""
    map_codes(codes.reshape(-1), *mapping_arguments(mapping, n_points))
    return codes.view(np.int32)


def mapping_arguments(mapping: str, n_points: int) -> tuple[int, int, np.ndarray]:
    """Return a mapping in the form that `map_codes` takes."""
    n_points = int(n_points)
    table = _rotation_classes(n_points) if mapping == "ri" else _NO_TABLE
    return MAPPINGS.index(mapping), n_points, table


@kernel
def map_codes(codes: np.ndarray, kind: int, n_points: int, table: np.ndarray) -> None:
    """Overwrite flat uint32 codes with their labels. Raw codes are their own."""
    if kind == _U2:
        _to_u2(codes, n_points)
    elif kind == _RIU2:
        _to_riu2(codes, n_points)
    elif kind == _RI:
        _look_up(codes, table)


@functools.lru_cache(maxsize=8)
def _rotation_classes(n_points: int) -> np.ndarray:
    """Number every code by the rank of its smallest rotation."""
    codes = np.arange(2**n_points, dtype=np.uint32)
    smallest = codes.copy()
    to_smallest_rotation(smallest, n_points)
    ranks = np.cumsum(smallest == codes, dtype=np.uint32) - np.uint32(1)
    return ranks[smallest]


def _define_count_ones(typing_context: Any, code: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint32(types.uint32), generate


_count_ones: Any = intrinsic(_define_count_ones)


@inline
def _rotate(code: np.uint32, n_points: int) -> np.uint32:
    """Move every bit one place up, and the top one to the bottom."""
    top = np.uint32(1 << (n_points - 1))
    return np.uint32((code & ~top) << 1) | np.uint32((code & top) != 0)


@inline
def _run_starts(code: np.uint32, n_points: int) -> np.uint32:
    """Keep the first bit of each circular run of ones. A uniform code has at most one."""
    return np.uint32(code & ~_rotate(code, n_points))


@inline
def riu2_label(code: np.uint32, n_points: int) -> np.uint32:
    """Return the number of ones in a uniform code, and P + 1 for any other."""
    is_uniform = _count_ones(_run_starts(code, n_points)) <= 1
    return _count_ones(code) if is_uniform else np.uint32(n_points + 1)


@kernel
def _to_riu2(codes: np.ndarray, n_points: int) -> None:
    for index in range(len(codes)):
        codes[index] = riu2_label(codes[index], n_points)


@kernel
def _to_u2(codes: np.ndarray, n_points: int) -> None:
    """Follow scikit-image's order: n ones from bit r are 1 + (n - 1) P + (-r mod P)."""
    size = np.uint32(n_points)
    other = np.uint32(n_points * (n_points - 1) + 2)
    for index in range(len(codes)):
        code = codes[index]
        starts = _run_starts(code, n_points)
        # No start, in a code of all ones, turns like a start at bit 0.
        turn = np.uint32(size - _count_ones(np.uint32(starts - 1))) if starts > 1 else np.uint32(0)
        label = np.uint32(_count_ones(code) * size - size + turn + np.uint32(1))
        label = label if _count_ones(starts) <= 1 else other
        codes[index] = label if code else np.uint32(0)


@kernel
def to_smallest_rotation(codes: np.ndarray, n_points: int) -> None:
    """Overwrite flat uint32 codes with their smallest circular shifts."""
    turned = np.empty(1024, np.uint32)
    for start in range(0, len(codes), len(turned)):
        run = codes[start : start + len(turned)]
        for x in range(len(run)):
            turned[x] = run[x]
        for _ in range(n_points - 1):
            for x in range(len(run)):
                turned[x] = _rotate(turned[x], n_points)
                run[x] = min(run[x], turned[x])


@kernel
def _look_up(codes: np.ndarray, table: np.ndarray) -> None:
    for index in range(len(codes)):
        codes[index] = table[codes[index]]
