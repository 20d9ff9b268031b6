"""The request for the next page to verify."""

from dataclasses import dataclass

import numpy as np

from fewshot_gui.engine.requests import Query
from fewshot_gui.prediction.predictions import Rows
from fewshot_gui.progress import Report
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.queries.verifying import MAX_PAGE, Question, is_open, verifier_of
from fewshot_gui.review.pages import PRICES_BETWEEN_NAMES

__all__ = ["NextQuestion", "Question", "is_open"]


@dataclass(frozen=True)
class NextQuestion(Query[Question | None]):
    """A page, or else some images to name, or None if no image that has been read is left."""

    size: int
    names: int  # how many images to name at a time
    skipped: Rows
    after: Question | None = None  # a page that is still on screen. The reply is then a page, or None.

    def run(self, pipeline: Pipeline, report: Report) -> Question | None:
        verifier, size = verifier_of(pipeline), min(self.size, MAX_PAGE)
        if self.after:
            skipped = np.append(self.skipped, self.after.rows)
            return verifier.next_page(size, PRICES_BETWEEN_NAMES, skipped, self.after.name)
        if page := verifier.next_page(size, PRICES_BETWEEN_NAMES, self.skipped):
            return page
        results = pipeline.results()
        if not len(rows := Review(results).suggestions(self.names, self.skipped)):
            left = is_open(results.predictions) & (results.slots >= 0)  # each has a no to every class
            rows = np.setdiff1d(np.flatnonzero(left), self.skipped)[: self.names]
        return Question(None, rows) if len(rows) else None
