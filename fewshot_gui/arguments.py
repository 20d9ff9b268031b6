"""Checking the arguments of a public call against its annotations."""

import errno
import inspect
import os
import reprlib
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cache, wraps
from types import NoneType, UnionType
from typing import (
    Any,
    Literal,
    ParamSpec,
    SupportsFloat,
    SupportsIndex,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

from fewshot_gui.errors import FewshotError, explained

P = ParamSpec("P")
R = TypeVar("R")

_DESCRIPTIONS: dict[object, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
    os.PathLike: "a path",
    Callable: "a function of one argument",
    Mapping: "a dict",
}


def check_arguments(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function raise `FewshotError` for an argument that its annotation does not allow.

    It is as lenient as Python's own functions: a numpy number is a number, any iterable is a list, and None
    stands for the default.
    """
    signature, hints = inspect.signature(function), cache(lambda: get_type_hints(function))

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise CallError(f"{function.__name__}: {error}.") from None
        for name, given in bound.arguments.items():
            default = signature.parameters[name].default
            left_out = given is None and default is not inspect.Parameter.empty
            bound.arguments[name] = value = default if left_out else _listed(given)
            require_type(function.__name__, name, value, hints().get(name, Any))
        try:
            return function(*bound.args, **bound.kwargs)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.ENAMETOOLONG):  # even `Path.exists` raises these
                raise
            raise explained(error) from error

    return checked


class CallError(FewshotError, TypeError):
    """A call with the wrong arguments."""


def require_type(function: str, name: str, value: object, hint: object) -> None:
    """Raise `CallError` unless an annotation allows the value of an argument."""
    if problem := _problem(value, hint):
        raise CallError(f"{function}: {name} {problem}.")


def _listed(value: Any) -> object:
    """Return a value that can be checked without using it up."""
    if isinstance(value, Sequence | Set | np.ndarray) or callable(value):
        return value
    if isinstance(value, Mapping):
        return {key: _listed(each) for key, each in value.items()}
    return value if hasattr(value, "items") or not np.iterable(value) else list(value)


def _problem(value: Any, hint: Any) -> str | None:
    """Return what is wrong with a value, in words that follow the argument's name."""
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kinds = [get_origin(each) or each for each in options]
    if os.PathLike in kinds and isinstance(value, str | os.PathLike):
        return _path_problem(os.fspath(value))
    for option, kind in zip(options, kinds, strict=True):
        if kind is Literal:
            if isinstance(value, str) and value in get_args(option):
                return None
        elif _is_a(value, kind):
            inner = get_args(option) or (Any, Any)
            parts: Iterable[tuple[object, object]] = ()
            if kind is Mapping:
                parts = (part for item in value.items() for part in zip(item, inner, strict=True))
            elif kind in (Iterable, Sequence):
                parts = ((each, inner[0]) for each in value)
            problem = next(filter(None, (_problem(*part) for part in parts)), None)
            return problem and f"holds an item that {problem}"
    wanted = dict.fromkeys(_describe(each) for each in options if each is not str or os.PathLike not in kinds)
    return f"must be {' or '.join(wanted)}, not {' '.join(reprlib.repr(value).split())}"


def _is_a(value: object, kind: Any) -> bool:
    if kind is bool:  # "no" would count as true
        return isinstance(value, int | np.integer | np.bool_)
    if kind in (int, float):
        overflows = isinstance(value, int) and abs(value) > sys.float_info.max
        numeric = isinstance(value, SupportsIndex if kind is int else SupportsFloat)
        return numeric and not overflows and not getattr(value, "ndim", 0)
    if kind is Callable:
        return callable(value) and _takes_one_argument(value)
    if kind is Mapping:
        return hasattr(value, "items")
    if kind in (Iterable, Sequence):
        return np.iterable(value) and not isinstance(value, str | bytes)
    return kind is Any or isinstance(value, kind)


def _takes_one_argument(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # some built-in functions have no signature
        pass
    return True


def _describe(hint: Any) -> str:
    if (kind := get_origin(hint) or hint) is Literal:
        return " or ".join(map(repr, get_args(hint)))
    return "a list" if kind in (Iterable, Sequence) else _DESCRIPTIONS.get(kind, f"a {kind.__name__}")


def _path_problem(path: str | bytes) -> str | None:
    if isinstance(path, bytes):
        return "must be a path as text, not as bytes"
    try:
        if b"\0" not in os.fsencode(path):
            return None
    except UnicodeError:
        pass
    return f"holds a character that no path can: {reprlib.repr(path)}"
