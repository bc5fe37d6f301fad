"""The ways to draw a check box in text: a glyph, a pair of brackets, or a row of underscores."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Ints, Spans, any_between, following, is_among
from ..characters import among
from .layout import Layout

WIDEST_EMPTY_BOX = 4
"""In bytes. MIMIC-IV's `(___)` hides a name."""


class Box(NamedTuple):
    """In tokens. Underscores and the glyphs of a symbol font are no tokens, so their `start` and `end` are the same."""

    line: int
    start: int
    end: int
    ticked: bool


def _glyphs(layout: Layout, name: str) -> Spans:
    """The glyphs of one list of the rules. Spans of shapes are in bytes, and the entry is 1 for a ticked box."""
    symbols, listed = layout.tokens.characters.symbols, layout.cues.rules.listed(f"forms.{name}")
    start, end, _ = symbols.take(np.isin(symbols.entry, [ord(glyph[0]) for glyph in listed]))
    return Spans(start, end, np.full(len(start), name == "ticked", np.int64))


def _brackets(layout: Layout, crosses: Ints, ticks: Ints) -> Spans:
    tokens, answers = layout.tokens, layout.answers
    opener = tokens.at_marks("[(")
    closer = np.minimum(following(tokens.at_marks("])"), opener), len(tokens) - 1)
    short = (closer <= opener + 2) & among(tokens.mark[closer], "])")
    opener, closer = opener[short], closer[short]
    start, end, square = tokens.start[opener], tokens.end[closer], tokens.mark[opener] == ord("[")

    def answered(yes: int) -> Bools:
        return np.asarray(square & is_among(answers.start[answers.entry == yes], opener + 1))

    ticked = is_among(crosses, opener + 1) | any_between(ticks, start, end) | answered(1)
    blank = (end - start <= WIDEST_EMPTY_BOX) | (square & ~any_between(tokens.characters.hidden, start, end))
    return Spans(start, end, ticked.astype(np.int64)).take(np.where(closer == opener + 1, blank, ticked | answered(0)))


def _underscores(layout: Layout, crosses: Ints) -> Spans:
    """`_X_` is ticked. Only then are others unticked: those on its line, and those that start a line of its note."""
    tokens, characters = layout.tokens, layout.tokens.characters
    start, end, data = tokens.start[crosses], tokens.end[crosses], characters.data
    crosses = crosses[(data[start - 1] == ord("_")) & (data[end] == ord("_"))]
    ticked = Spans(tokens.start[crosses], tokens.end[crosses], np.ones_like(crosses))
    if not len(crosses):
        return ticked
    runs = characters.hidden[data[characters.hidden] == ord("_")]
    first, last = runs[data[runs - 1] != ord("_")], runs[data[runs + 1] != ord("_")]
    after, line = np.searchsorted(tokens.start, first), tokens.lines.of(first)
    in_list = (tokens.lines.token[line] == after) & np.isin(tokens.rows(after), tokens.rows(crosses))
    unticked = (in_list | np.isin(line, tokens.lines.of(ticked.start))) & ~np.isin(first, ticked.end)
    unticked &= ~np.isin(last + 1, ticked.start)
    return Spans(*map(np.append, ticked, Spans(first, last + 1, np.zeros_like(first)).take(unticked)))


def find_boxes(layout: Layout) -> list[Box]:
    """Every check box of the batch, in reading order."""
    tokens, crosses = layout.tokens, layout.cues.phrases("forms.crosses").start
    ticks, bullets = _glyphs(layout, "ticked"), _glyphs(layout, "bullets")
    bullets = bullets.take(np.isin(tokens.lines.of(bullets.start), tokens.lines.of(ticks.start)))
    brackets = _brackets(layout, crosses, ticks.start)
    ticks = ticks.take(following(brackets.end, ticks.start + 1) >= following(brackets.start, ticks.start))
    shapes = brackets, ticks, bullets, _glyphs(layout, "unticked"), _underscores(layout, crosses)
    start, end, ticked = map(np.concatenate, zip(*shapes, strict=True))
    columns = tokens.lines.of(start), *np.searchsorted(tokens.start, [start, end]), ticked > 0
    return sorted(map(Box, *(column.tolist() for column in columns)))
