"""Checking the arguments of a public call against its annotations, with pydantic."""

import errno
import inspect
import operator
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, reduce, wraps
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import BeforeValidator, Field, InstanceOf, PlainValidator, TypeAdapter, ValidationError

from fewshot_gui.errors import FewshotError, explained

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class CallError(FewshotError, TypeError):
    """A call with the wrong arguments."""


def check_arguments(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a function raise `FewshotError` for an argument that its annotation does not allow.

    The function gets plain values. A numpy number becomes a Python one, an iterable a list, None the default.
    """
    signature = inspect.signature(function)
    hints = cache(lambda: get_type_hints(function))

    @wraps(function)
    def checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise CallError(f"{function.__name__}: {error}.") from None
        for name, value in bound.arguments.items():
            default = signature.parameters[name].default
            if value is None and default is not inspect.Parameter.empty:
                bound.arguments[name] = default
            elif name in hints():
                bound.arguments[name] = require_type(function.__name__, name, value, hints()[name])
        try:
            return function(*bound.args, **bound.kwargs)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.ENAMETOOLONG):  # even `Path.exists` raises these
                raise
            raise explained(error) from error

    return checked


def require_type(function: str, name: str, value: object, hint: Any) -> Any:
    """Return an argument as a plain value, or raise `CallError` if its annotation does not allow it."""
    try:
        return _validator(hint).validate_python(value)
    except _ImpossiblePath as error:
        raise CallError(f"{function}: {name} {error}.") from None
    except ValidationError as error:
        innermost = max(error.errors(), key=lambda detail: len(detail["loc"]))["input"]
        is_item = innermost is not value and not isinstance(innermost, list | tuple)
        given = " ".join(reprlib.repr(innermost if is_item else value).split())
        wrong = f"and cannot hold {given}" if is_item else f"not {given}"
        raise CallError(f"{function}: {name} must be {_describe(hint)}, {wrong}.") from None


class _ImpossiblePath(Exception):
    """A path that no file can have. It is no ValueError, so pydantic tries no other type."""


def _text(value: object) -> str:
    """Accept any text. Pydantic's own check refuses the surrogates that a file's name can hold."""
    if not isinstance(value, str):
        raise ValueError
    return str(value)


def _path(value: object) -> object:
    if not isinstance(value, str | os.PathLike):
        raise ValueError
    path = os.fspath(value)
    if isinstance(path, bytes):
        raise _ImpossiblePath("must be a path as text, not as bytes")
    try:
        is_possible = b"\0" not in os.fsencode(path)
    except UnicodeError:
        is_possible = False
    if not is_possible:
        raise _ImpossiblePath(f"holds a character that no path can: {reprlib.repr(path)}")
    return str(value) if isinstance(value, str) else value


def _truth(value: object) -> bool:
    if not isinstance(value, int | np.integer | np.bool_):  # "no" would count as true
        raise ValueError
    return bool(value)


def _number(convert: Callable[[Any], float]) -> Callable[[Any], float]:
    def check(value: Any) -> float:
        if isinstance(value, str | bytes) or getattr(value, "ndim", 0) > 0:
            raise ValueError
        try:
            float(value)  # an int can be too large for one
            return convert(value)
        except (TypeError, OverflowError) as error:
            raise ValueError from error

    return check


def _function(value: Any) -> object:
    try:
        inspect.signature(value).bind(None)
    except TypeError as error:
        raise ValueError from error
    except ValueError:  # some built-in functions have no signature
        pass
    return value


def _list(value: Any) -> object:
    return list(value) if np.iterable(value) and not isinstance(value, str | bytes) else value


def _dict(value: Any) -> object:
    return dict(value.items()) if hasattr(value, "items") else value


# For each simple type, its name in a message, and the function that converts a value or raises ValueError.
_SIMPLE_TYPES: dict[object, tuple[str, Callable[[Any], object]]] = {
    str: ("text", _text),
    os.PathLike: ("a path", _path),
    bool: ("True or False", _truth),
    int: ("a whole number", _number(operator.index)),
    float: ("a number", _number(float)),
    Callable: ("a function of one argument", _function),
}


@cache
def _validator(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(_schema(hint))


def _schema(hint: Any) -> Any:
    """Return the annotation by which pydantic checks and converts the values that `hint` allows."""
    kind, options = get_origin(hint) or hint, _options(hint)
    if kind in (Union, UnionType):
        union = reduce(operator.or_, map(_schema, options))
        return (
            Annotated[union, Field(union_mode="left_to_right")]
            if len(set(options) - {NoneType}) > 1
            else union
        )
    if kind in _SIMPLE_TYPES:
        return Annotated[Any, PlainValidator(_SIMPLE_TYPES[kind][1])]
    if kind in (Literal, NoneType, Any):
        return hint
    parts = tuple(map(_schema, get_args(hint)))
    if kind in (Iterable, Sequence):
        return Annotated[GenericAlias(list, parts), BeforeValidator(_list)]
    if kind is Mapping:
        return Annotated[GenericAlias(dict, parts), BeforeValidator(_dict)]
    return GenericAlias(tuple, parts) if kind is tuple else InstanceOf[kind]  # type: ignore[misc, valid-type]


def _options(hint: Any) -> list[Any]:
    """Return the types of a union, or the one type. Where a path is allowed, text is checked as a path."""
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    takes_path = any(get_origin(option) is os.PathLike for option in options)
    return [option for option in options if not (takes_path and option is str)]


def _describe(hint: Any) -> str:
    names = {Iterable: "a list", Sequence: "a list", Mapping: "a dict", NoneType: "None"}
    names |= {kind: name for kind, (name, _) in _SIMPLE_TYPES.items()}
    words: list[str] = []
    for option in _options(hint):
        kind = get_origin(option) or option
        words += map(repr, get_args(option)) if kind is Literal else [names.get(kind, f"a {kind.__name__}")]
    return " or ".join(dict.fromkeys(words))
