"""Forms within notes: fields with a short answer or none, check boxes and tables. What a form says no to is negated."""

from typing import NamedTuple

import numpy as np

from bench.utils.arrays import ranges

from ..arrays import Bools, Ints
from ..cues import Cues
from ..sentences import Sentences
from .boxes import read_boxes
from .fields import answered, unanswered
from .layout import Layout
from .tables import empty_rows, refused_columns


class Forms(NamedTuple):
    """What a batch's forms say, as positions of tokens."""

    refused: Ints
    """The labels and options that the form says no to, or leaves empty."""
    answers: Ints
    """The answers. These are no triggers: "no" says nothing of the next field."""
    starts: Ints
    """Where a cell, an option or a field starts, which ends every scope."""


def read_forms(cues: Cues, sentences: Sentences, headings: Bools) -> Forms:
    """`headings` are the tokens at which the heading or the body of a section starts."""
    if not cues.rules.listed("forms.no"):
        return Forms(*np.zeros((3, 0), np.int64))
    layout = Layout(cues, sentences)
    boxes = read_boxes(layout)
    options = _tokens(boxes.answers)
    labels, answers = answered(layout, options)
    spans = labels, unanswered(layout, headings, answers), empty_rows(layout), refused_columns(layout)
    refused = [*(ranges(each.start, each.end) for each in spans), _tokens(boxes.refused)]
    starts = layout.cells, answers.end[layout.starts_field(answers.end)], np.array(boxes.starts, np.int64)
    return Forms(
        np.concatenate(refused), np.append(ranges(answers.start, answers.end), options), np.concatenate(starts)
    )


def _tokens(spans: list[tuple[int, int]]) -> Ints:
    return ranges(*np.array(spans, np.int64).reshape(-1, 2).T)
