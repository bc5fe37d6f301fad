"""Where a history section ends. No list holds every heading, and a history that ran on would hide new findings."""

from typing import NamedTuple

import numpy as np

from bench.utils.arrays import ranges

from .arrays import Bools, Ints, any_between, following, is_among
from .characters import among
from .cues import Cues
from .sentences import Sentences

LONGEST_HEADING = 6
"""In tokens."""


class _Labels(NamedTuple):
    """The few words that open a line or a sentence of a history, up to a colon or the line's end."""

    history: Ints
    """Which of the histories each is in."""
    first: Ints
    """Its first token, which may be Markdown's `#` or `*`."""
    start: Ints
    end: Ints
    colon: Bools
    alone: Bools
    """Nothing else is on its line."""


def _labels(cues: Cues, sentences: Sentences, body: Ints, section_end: Ints) -> _Labels:
    tokens = cues.tokens
    start, history = ranges(body, section_end), np.repeat(np.arange(len(body)), section_end - body)
    # Markdown puts ## or ** before a heading. A number or a single bullet starts an entry of the history.
    first = start - 2 * (among(tokens.mark[start - 1], "#*") & (tokens.mark[start - 2] == tokens.mark[start - 1]))
    after_stop = sentences.starts[start] & (tokens.mark[start - 1] == ord(".")) & ~tokens.starts_line[start - 2]
    line_end = following(tokens.lines.token, start + 1)
    end = np.minimum(np.minimum(following(tokens.at_marks(":*"), start), line_end), section_end[history])
    colon = (tokens.mark[end] == ord(":")) & (end < line_end)
    alone = tokens.starts_line[first] & (end + colon + (start - first) >= line_end)
    chosen = (tokens.starts_line[first] | after_stop) & tokens.word[start] & ~tokens.starts_with_digit(start)
    chosen &= (colon | alone) & (end <= start + LONGEST_HEADING) & ~any_between(tokens.at_marks(".,;"), start, end)
    return _Labels(history[chosen], first[chosen], start[chosen], end[chosen], colon[chosen], alone[chosen])


def history_ends(cues: Cues, sentences: Sentences, name: str, body: Ints, section_end: Ints) -> Ints:
    """Where each section of this name ends: at the first heading in it that is not one of its own `parts`.

    `body` has the first token after each section's own heading, and `section_end` the start of the next known heading.
    """
    if not len(body):
        return section_end
    tokens = cues.tokens
    history, first, start, end, colon, alone = _labels(cues, sentences, body, section_end)

    def holds(*lists: str) -> Bools:
        return any_between(cues.phrases(*lists).start, start, end)

    spaced, is_first = tokens.starts_paragraph[first], first == body[history]
    subheadings = cues.phrases("subheadings")
    system = is_among(np.sort(subheadings.start * len(tokens) + subheadings.end), start * len(tokens) + end)
    named = system | holds("parts.headings", "parts.present")
    shouted = tokens.upper[start] & tokens.upper[end - 1]
    part = holds(f"parts.{name}", "parts.any") & ~holds("parts.present")
    if name in cues.rules.listed("sections.of_diseases"):
        # A disease can be a label here, as in "Gout: on allopurinol". So can an organ system, if the list begins so.
        by_label = np.isin(history, history[is_first & colon & (system | ~(alone | named))])
        in_one_line = ~tokens.starts_line[body[history]]
        labelled = np.where(by_label, (spaced | (named & ~system)) & ~is_first, spaced | alone | named | in_one_line)
        bare = (named & (spaced | shouted)) | (spaced & shouted & (end - start > 1) & tokens.title[end])
    else:
        # In "Asthma: mother" the part is the value.
        part |= ~alone & ~named & any_between(cues.phrases(f"parts.{name}").start, end + 1, end + 3)
        labelled = tokens.capital[start] | spaced | named
        bare = (spaced | shouted) & (named | ((shouted | tokens.title[end - 1]) & spaced & (end - start > 1)))
    ends = ~part & np.where(colon, labelled, (bare & ~is_first) | (first < start))
    return np.minimum(following(first[ends], body), section_end)
