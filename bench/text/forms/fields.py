"""Fields: a label, and after it a short answer or nothing."""

import numpy as np

from ..arrays import Bools, Ints, Spans, any_between, following, is_among
from ..characters import among
from ..sentences import LABEL_WORDS, LINKS
from ..tokens import END
from .layout import Layout

_FILLERS = f"{LINKS}|.*>({{"
_MOST_FILLERS = 60


def _label_ends(layout: Layout, answers: Ints) -> Ints:
    """Where each label stops: before the colon, bars or row of dots that lead to its answer."""
    end, going = answers.copy(), np.arange(len(answers))
    for _ in range(_MOST_FILLERS):
        going = going[among(layout.tokens.mark[end[going] - 1], _FILLERS)]
        if not len(going):
            break
        end[going] -= 1
    return end


def answered(layout: Layout, options: Ints) -> tuple[Spans, Spans]:
    """The labels whose answer is no, and every answer with its colon. `options` are left to their check boxes."""
    tokens, answers = layout.tokens, layout.answers.take(~is_among(np.sort(options), layout.answers.start))
    start, end = answers.start, answers.end
    label_end = _label_ends(layout, start)
    link = tokens.mark[label_end]
    dotted = (link == ord(".")) & (start - label_end > 1)
    linked = among(link, f"{LINKS}|") & (start > label_end)
    beside = (linked | dotted | ((start == label_end) & layout.is_gap(start))) & layout.ends_value(end)
    beside &= tokens.word[start] | among(tokens.mark[start - 1], ":|")
    # On a line of its own, an answer belongs to the line above.
    alone = tokens.word[start] & (layout.ends_line(end) | (linked & layout.ends_value(end)))
    below = alone & (linked | ((start == label_end) & ~tokens.starts_with_digit(start)))
    below &= link != ord("|")
    read = np.where(any_between(tokens.lines.token, label_end, start + 1), below, beside)
    read &= tokens.mark[label_end - 1] != END
    answers = Spans(label_end, end, answers.entry).take(read)

    # A row of a flowsheet has an answer for each shift, and one yes is enough.
    first = np.flatnonzero(answers.start != np.append(-1, answers.end[:-1]))
    label_end = answers.start[first][np.maximum.reduceat(answers.entry, first) == 0]
    return Spans(layout.label_start(label_end), label_end, label_end), answers


def _next_colon(layout: Layout, at: Ints) -> tuple[Ints, Bools]:
    """The next colon, and whether the words from `at` up to it are a label."""
    tokens = layout.tokens
    colon = np.minimum(following(tokens.at_marks(":"), at), len(tokens) - 1)
    labelled = tokens.word[at] & (colon <= at + 2 * LABEL_WORDS) & (tokens.mark[colon] == ord(":"))
    return colon, labelled & ~any_between(tokens.lines.token, at + 1, colon) & (layout.label_start(colon) <= at)


def unanswered(layout: Layout, headings: Bools, answers: Spans) -> Spans:
    """The labels that only the next label follows, other than headings and problems with their details below."""
    tokens = layout.tokens
    colons = tokens.at_marks(":")
    colons = colons[layout.ends_line(colons + 1) | layout.is_gap(colons + 1)]
    start, after = layout.label_start(colons), colons + 1
    next_colon, labelled = _next_colon(layout, after)
    value = np.minimum(next_colon + 1, len(tokens) - 1)
    refused = is_among(answers.start[answers.entry == 0], next_colon)
    has_value = ~layout.ends_line(value) & ~refused
    detailed = has_value & any_between(layout.cues.phrases("forms.details").start, after, next_colon)
    empty = (tokens.mark[after] == END) | (labelled & ~detailed)
    empty &= tokens.word[start] & ~tokens.starts_with_digit(start) & (tokens.starts_line[start] | layout.is_gap(start))
    empty &= ~headings[start] & ~any_between(layout.cues.phrases("subheadings").end, colons, colons + 1)
    # MIMIC-III hides a date, which is an answer, in [** **].
    hidden = tokens.characters.hidden
    empty &= ~any_between(hidden[tokens.characters.data[hidden] == ord("*")], tokens.end[colons], tokens.start[after])
    return Spans(start, colons, colons).take(empty)
