"""A hash of what a function or an object does, so that an edited reward never finds the old reward's model."""

import copyreg
import dis
import hashlib
import sys
import sysconfig
from contextlib import suppress
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from factlab.core.identity import digest, fingerprint

_PLAIN = (str, bytes, int, float, complex, bool, type(None), type(...))
_VIEWS = "_repr_"  # how a notebook shows an object is no part of what it does
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class Scratch(dict):
    """A dictionary for caches and counters, which `code_digest` leaves out."""

    identity = None


def code_digest(value: Any) -> str:
    """Hash a value with its code, its attributes, and the functions, classes and values that the code names.

    It reads bytecode, so it works for a notebook's cell, and ignores comments and layout. It follows the user's
    code and factlab's. Another library counts by its version, and an object with an `identity` by that.
    """
    return _Walk().digest(value)


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, str]] = {}  # each value is kept, so that its id is not reused

    def digest(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            parts = "\0".join(map(self.digest, self._parts(value)))
            self._seen[id(value)] = value, hashlib.sha256(parts.encode(errors="replace")).hexdigest()[:16]
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        match value:
            case CodeType():
                return [value.co_code, value.co_names, value.co_consts, value.co_exceptiontable]
            case FunctionType():
                return _function_parts(value)
            case type():
                return _class_parts(value)
            case ModuleType():
                return [_release(value.__name__)]
            case MethodType():
                return [value.__func__, value.__self__]
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
            case _ if type(value) in (list, tuple):
                return list(value)
            case _ if type(value) is dict:
                return list(value.items())
            case set() | frozenset():
                return sorted(map(self.digest, value))
        return _object_parts(value)


def _function_parts(function: FunctionType) -> list[Any]:
    parts: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable has no value yet
            parts.append(cell.cell_contents)
    if _is_other_library(module := function.__globals__.get("__name__", "")):
        return [*parts, _release(module)]
    steps = _instructions(function.__code__)
    attributes = [step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")]
    for step in steps:
        if step.opname == "LOAD_GLOBAL":
            parts += _with_members(function.__globals__.get(step.argval), attributes)
        elif step.opname == "IMPORT_NAME":
            parts.append(_source_of(step.argval))
    return parts


def _with_members(value: Any, attributes: list[str], outer: tuple[Any, ...] = ()) -> list[Any]:
    """A module stands for those of its members that the code may name."""
    if not isinstance(value, ModuleType) or _is_other_library(value.__name__) or value in outer:
        return [value]
    members = [vars(value)[name] for name in dict.fromkeys(attributes) if name in vars(value)]
    return [part for member in members for part in _with_members(member, attributes, (*outer, value))]


def _instructions(code: CodeType) -> list[dis.Instruction]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*dis.get_instructions(code), *(step for each in inner for step in _instructions(each))]


def _class_parts(kind: type) -> list[Any]:
    if _is_other_library(kind.__module__):
        return [kind.__qualname__, _release(kind.__module__)]
    members = {
        name: member
        for name, member in vars(kind).items()
        if (not name.startswith(("__", "_abc_")) or isinstance(member, FunctionType)) and not name.startswith(_VIEWS)
    }
    return [kind.__bases__, members]


def _object_parts(value: Any) -> list[Any]:
    kind = type(value)
    if hasattr(value, "identity"):
        return [digest(value), None if kind.__module__.startswith("factlab.") else kind]
    if hasattr(value, "__wrapped__"):  # a static method, or a function behind a cache
        return [value.__wrapped__]
    if hasattr(value, "get_vocab"):  # a tokenizer, whose attributes hold its path and the state of its last call
        return [digest(value.get_vocab())]
    if hasattr(value, "detach"):  # a tensor, whose own description holds its address
        return [tuple(value.shape), hashlib.sha256(value.detach().cpu().float().numpy().tobytes()).digest()]
    if hasattr(kind, "model_fields"):  # settings, whether their values were given or are defaults
        return [kind, dict(value)]
    try:
        # How `copy` takes an object apart.
        recipe = copyreg.dispatch_table[kind](value) if kind in copyreg.dispatch_table else value.__reduce_ex__(4)
    except (TypeError, RuntimeError):  # a lock, a connection or the like
        return [kind]
    if isinstance(recipe, str):
        return [kind, recipe]
    return [kind, *recipe[1:3], *(list(items or ()) for items in recipe[3:5])]


def _is_other_library(module: str) -> bool:
    top = module.partition(".")[0]
    if top in ("factlab", "__main__"):
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return top in sys.stdlib_module_names or file.startswith(_INSTALLED) or "site-packages" in file


def _release(module: str) -> str:
    top = module.partition(".")[0]
    return f"{top} {getattr(sys.modules.get(top), '__dict__', {}).get('__version__', '')}"


def _source_of(module: str) -> str:
    """Hash the files of a module that a function imports as it runs, if they are the user's own."""
    top = module.partition(".")[0]
    spec = find_spec(top) if top not in ("", "factlab", "__main__", *sys.stdlib_module_names) else None
    if not spec or not spec.origin or "site-packages" in spec.origin or spec.origin.startswith(_INSTALLED):
        return module
    return source_digest(Path(spec.origin))


def source_digest(path: Path) -> str:
    """Hash a module's file; or, for a package's `__init__.py`, all of the package's Python and YAML."""
    if path.name != "__init__.py":
        return fingerprint(path)
    return digest([fingerprint(file) for pattern in ("*.py", "*.yaml") for file in sorted(path.parent.rglob(pattern))])


@cache
def library_digest() -> str:
    """Hash factlab's own source, as it was when this process first asked."""
    return source_digest(Path(__file__).parents[1] / "__init__.py")
