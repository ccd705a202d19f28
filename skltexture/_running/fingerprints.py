"""Digests of Python values, which for a user's code cover all that it refers to."""

import copyreg
import dis
import functools
import hashlib
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

# Their code is named by its version. Any other package is read as the user's own.
_LIBRARIES = frozenset(
    {"skltexture", "numpy", "scipy", "numba", "sklearn", "skimage", "PIL", "joblib"}
    | {"tifffile", "imagecodecs", "pandas", "cv2", "pywt", "torch", "timm"}
)
# Code that uses one of these names may depend on a file, the environment or code named at run time.
_OUTSIDE = re.compile(
    r"open|load.*|.*read(_.*|lines?)?|fromfile|genfromtxt|(open_)?memmap|TiffFile|ConfigParser"
    r"|environ|getenv|argv|get_config|modules|eval|exec|globals|import_module|__import__"
)
_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes)
_MAX_VALUES = 200_000  # About a second. Past it, caching would cost more than it saves.


class _Unknown(Exception):
    """What a value does depends on something that cannot be seen."""


def fingerprint(value: Any) -> str | None:
    """Digest a value. Return None if it could behave otherwise with the same digest."""
    reader = _Reader()
    try:
        reader.read(value)
    except Exception:  # An object that cannot be taken apart may raise any error.
        return None
    return reader.digest.hexdigest()[:32]


def _is_library_class(kind: type) -> bool:
    """Say whether a class's code is known by its name and its library's version."""
    if not _is_library(kind.__module__):
        return False
    # A class from exec claims to be built in, and one made by a function may differ each time.
    is_compiled = "__module__" not in vars(kind)
    return is_compiled or getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    return package in _LIBRARIES or package in sys.stdlib_module_names


class _Reader:
    """Feeds a value and its parts to a hash."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self.n_values = 0
        # By id: its number, and the object itself, so that no other takes that id.
        self.seen: dict[int, tuple[int, Any]] = {}

    def read(self, value: Any) -> None:
        self.n_values += 1
        if self.n_values > _MAX_VALUES:
            raise _Unknown
        if isinstance(value, np.number | np.bool_ | np.str_) and value.itemsize <= 8:
            value = value.item()
        if type(value) in _ATOMS:
            self._note(repr(value))
        elif type(value) in (list, tuple):
            self._note(f"{type(value).__name__} of {len(value)}")
            for part in value:
                self.read(part)
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            self._note(f"{value.dtype.descr}{value.shape}")
            self.digest.update(value.tobytes())
        elif id(value) in self.seen:
            self._note(f"as number {self.seen[id(value)][0]}")
        else:
            self.seen[id(value)] = len(self.seen), value
            self._note(type(value).__name__)
            self.read(_parts(value))

    def _note(self, text: str) -> None:
        self.digest.update(f"{text}\n".encode(errors="backslashreplace"))


def _parts(value: Any) -> Any:
    """Return the values that decide how an object behaves."""
    if type(value) in (dict, types.MappingProxyType):
        return list(value.items())
    if type(value) in (set, frozenset):
        return sorted(value, key=repr)
    if isinstance(value, types.ModuleType):
        return _release(value.__name__) if _is_library(value.__name__) else _members(value)
    if isinstance(value, types.FunctionType):
        return _function_parts(value)
    if isinstance(value, types.CodeType):
        if any(map(_OUTSIDE.fullmatch, value.co_names)):
            raise _Unknown
        arguments = value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_varnames
        return value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, arguments
    if isinstance(value, type):
        if _is_library_class(value):
            return _library_name(value.__module__, value.__qualname__)
        if "__module__" not in vars(value) or vars(value).get("__slots__"):
            raise _Unknown  # It is compiled, or its instances keep state where vars cannot see it.
        return value.__qualname__, value.__bases__, _members(value)
    if hasattr(type(value), "_cache_state"):
        return _step_parts(value)
    if isinstance(value, property):
        return value.fget
    if isinstance(value, functools.cached_property):
        return value.func
    if _is_library_class(type(value)) and hasattr(value, "__wrapped__"):
        return value.__wrapped__  # A static method, a class method, a cache or a numba kernel.
    return _object_parts(value)


def _step_parts(step: Any) -> Any:
    """Leave out what only says how a step is run, as the step itself declares it."""
    state = step._cache_state()
    if state is None:
        raise _Unknown
    if not _is_library_class(type(step)):  # A user's subclass may keep anything in private.
        state = state | {name: value for name, value in vars(step).items() if name[0] == "_"}
    return type(step), sorted(state.items())


def _function_parts(function: types.FunctionType) -> Any:
    module = function.__globals__.get("__name__", "")
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    if _is_library(module):  # It may wrap a user's function.
        is_plain = function.__module__ == module and "<locals>" not in function.__qualname__
        return _library_name(module, function.__qualname__), None if is_plain else cells
    used = list(_used_by(function.__code__, function.__globals__))
    defaults = function.__defaults__, function.__kwdefaults__
    return function.__code__, defaults, cells, vars(function), used


def _used_by(code: types.CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """Give the globals that some code reads, and the modules that it imports."""
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in namespace:
            yield name, namespace[name]
        elif instruction.opname == "IMPORT_NAME":
            if not _is_library(name):  # It may not have been loaded yet.
                raise _Unknown
            yield _release(name)
        elif isinstance(name, types.CodeType):
            yield from _used_by(name, namespace)


def _members(owner: Any) -> list[tuple[str, Any]]:
    """List what a module or class defines, without Python's own notes on it."""
    return [
        (name, member)
        for name, member in vars(owner).items()
        if name != "_abc_impl" and (callable(member) or not name.startswith("__"))
    ]


def _object_parts(value: Any) -> Any:
    """Take an object apart as pickle does."""
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):  # A compiled function, which pickle finds by this name.
        module = getattr(value, "__module__", None) or type(value).__module__
        if not _is_library(module):
            raise _Unknown
        return _library_name(module, reduced)
    parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
    # A user's class may leave attributes out of its pickles.
    return parts, None if _is_library_class(type(value)) else getattr(value, "__dict__", None)


def _library_name(module: str, name: str) -> tuple[Any, ...]:
    if _OUTSIDE.fullmatch(name):  # Imported under another name, or passed as a parameter.
        raise _Unknown
    return _release(module), name


def _release(module: str) -> tuple[str, str]:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        return module, str(sys.version_info[:2])
    return module, str(__import__(package).__version__)
