"""The tables of edits and queries as the window uses them: by name, so that it loads none of their code.

`edits.undo()` here is a `Call` that holds the name "edits:undo". Type checkers see the tables themselves.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fewshot_gui.engine.calls import Call

__all__ = ["edits", "queries"]


class _TableByName:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Callable[..., Call[Any]]:
        return lambda *args, **kwargs: Call(f"{self._module}:{name}", args, kwargs)


if TYPE_CHECKING:
    from fewshot_gui.engine import edits, queries
else:
    edits, queries = _TableByName("edits"), _TableByName("queries")
