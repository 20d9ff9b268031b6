"""Runs plain functions as requests, for the dialogs that do not have typed requests yet."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fewshot_gui.engine.requests import Edit
from fewshot_gui.progress import Report
from fewshot_gui.project import Project, Workspace


@dataclass(frozen=True)
class FunctionEdit(Edit[Any]):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    reports: bool = False

    def run(self, workspace: Workspace, report: Report) -> Any:
        return self.function(
            Project(workspace), *self.arguments, **{"report": report} if self.reports else {}
        )
