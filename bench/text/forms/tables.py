"""Tables, whose cells are parted by bars or tabs: empty rows, and columns in which every answer is no."""

import numpy as np

from ..arrays import Spans, any_between, following, preceding
from .layout import Layout


def empty_rows(layout: Layout) -> Spans:
    """The first cell of each row whose other cells are all empty."""
    tokens = layout.tokens
    bars = tokens.at_marks("|")
    bars = bars[
        (tokens.mark[bars - 1] != ord("|")) & (tokens.mark[bars + 1] == ord("|")) & ~tokens.starts_line[bars + 1]
    ]
    line_start, line_end = preceding(tokens.lines.token, bars), following(tokens.lines.token, bars + 1)
    count = np.searchsorted(tokens.at_marks("|"), [line_start + 1, bars, line_end])
    empty = (count[0] == count[1]) & (count[2] - count[1] == np.minimum(line_end, tokens.note_end(bars)) - bars)
    return Spans(line_start, bars, bars).take(empty)


def refused_columns(layout: Layout) -> Spans:
    """The cells of a table's first row under which every row says no."""
    tokens, lines = layout.tokens, layout.tokens.lines
    borders = np.union1d(tokens.start[tokens.at_marks("|")], tokens.tabs)
    if not len(borders):
        return Spans(borders, borders, borders)
    first_border = np.searchsorted(borders, lines.start)
    width = np.searchsorted(borders, lines.end) - first_border
    tops = np.flatnonzero(np.diff(width, prepend=-1) | np.isin(lines.start, tokens.characters.offsets))

    answers = layout.answers.take(tokens.word[layout.answers.start])
    start, end = tokens.start[answers.start], tokens.end[answers.end - 1]
    line = lines.of(start)
    opens = tokens.starts_line[answers.start] | any_between(borders, tokens.start[answers.start - 1], start)
    fills = opens & (layout.ends_line(answers.end) | any_between(borders, end, tokens.end[answers.end]))
    # "Pain | None" is a label with its answer, whatever stands above it.
    in_row = np.bincount(line[fills], minlength=len(width))
    row_start = lines.token[line] + (tokens.mark[lines.token[line]] == ord("|"))
    values = (in_row[line] > 1) | tokens.starts_with_digit(row_start)
    refused = fills & values & (answers.entry == 0) & (width[line] > 0)
    top, column = preceding(tops, line), np.searchsorted(borders, start) - first_border[line]
    (top, column), count = np.unique(np.stack((top, column))[:, refused & (line > top)], axis=1, return_counts=True)

    rules = np.flatnonzero(tokens.mark[np.minimum(lines.token + 1, len(tokens) - 1)] == ord("-"))  # as in |---|---|
    bottom = np.minimum(following(tops, top + 1), len(width))
    whole = count == bottom - top - 1 - (np.searchsorted(rules, bottom) - np.searchsorted(rules, top + 1))
    top, border = top[whole], (first_border[top] + column)[whole]
    left = np.maximum(np.append(borders, -1)[border - 1], lines.start[top])
    right = np.minimum(following(borders, left + (border > first_border[top])), lines.end[top])
    return Spans(np.searchsorted(tokens.start, left), np.searchsorted(tokens.start, right), top)
