"""The layout of a form: its cells, the answers in it, and where the label before each one starts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Bools, Ints, Spans, any_between, following, is_among, leftmost_longest, preceding
from ..characters import among
from ..cues import Cues
from ..sentences import LABEL_WORDS, Sentences
from ..tokens import TokenisedNotes

LONGEST_LABEL = 14
"""In tokens."""
WIDE_GAP = 4
"""So many spaces part two cells, as a tab does. Fewer part them only before a capitalised word."""


@dataclass(frozen=True)
class Layout:
    """Positions are those of tokens."""

    cues: Cues
    sentences: Sentences

    @property
    def tokens(self) -> TokenisedNotes:
        return self.cues.tokens

    @cached_property
    def gaps(self) -> Ints:
        """Tokens within a line that follow a tab, or two spaces or more."""
        tokens, data = self.tokens, self.tokens.characters.data
        wide = np.flatnonzero(tokens.start[1:] - tokens.end[:-1] > 1) + 1
        spaced = wide[(data[tokens.start[wide] - 1] == ord(" ")) & (data[tokens.start[wide] - 2] == ord(" "))]
        at = np.union1d(spaced, np.searchsorted(tokens.start, tokens.tabs))
        return at[~tokens.starts_line[at]]

    @cached_property
    def cells(self) -> Ints:
        """Where a cell of a table starts: at a bar, or after a gap that no sentence runs across."""
        tokens, at = self.tokens, self.gaps
        width = tokens.start[at] - tokens.end[at - 1]
        tabbed = any_between(tokens.tabs, tokens.end[at - 1], tokens.start[at])
        hidden = any_between(tokens.characters.hidden, tokens.end[at - 1], tokens.start[at])
        apart = tabbed | (~hidden & (width >= WIDE_GAP - tokens.title[at]))
        apart &= tokens.word[at - 1] & ~self.cues.words("trailing")[at]
        return np.union1d(at[apart & (~self.sentences.joined[at] | tokens.title[at])], tokens.at_marks("|"))

    @cached_property
    def answers(self) -> Spans:
        """Each word such as Y, no or N/A, wherever it stands. The entry is 1 for a yes and 0 for a no."""
        found = self.cues.phrases("forms.yes", "forms.no")
        found = found.take(leftmost_longest(found.start, found.end))
        return Spans(found.start, found.end, self.cues.lexicon.any_of("forms.yes")[found.entry].astype(np.int64))

    def is_gap(self, at: Ints) -> Bools:
        return is_among(self.gaps, at)

    def ends_line(self, at: Ints) -> Bools:
        """Whether a line stops before these tokens."""
        return self.tokens.starts_line[at] | self.tokens.starts_paragraph[at]

    def ends_value(self, at: Ints) -> Bools:
        """Whether a short answer that stops before these tokens is complete, unlike the "no" of "Lungs: no cough"."""
        tokens, sentences = self.tokens, self.sentences
        # A wrap can put "cough" on the next line, so after a word that negates, the writer must have begun that line.
        negates = is_among(self._negation_ends, at)
        by_line = tokens.starts_line[at] & (sentences.lines[at] | ~negates)
        by_mark = among(tokens.mark[at], "|,;:.()-}")
        return by_line | by_mark | sentences.starts[at] | self.is_gap(at) | self.starts_field(at)

    def starts_field(self, at: Ints) -> Bools:
        """Whether a few words follow, then a colon and an answer, as in "edema: yes"."""
        colon = following(self.tokens.at_marks(":"), at)
        near = (colon > at) & (colon <= at + LABEL_WORDS) & ~any_between(self._item_starts, at + 1, colon)
        return near & is_among(self.answers.start, colon + 1)

    def label_start(self, end: Ints) -> Ints:
        """The first token of the labels that stop before these tokens."""
        return np.maximum(preceding(self._item_starts, end - 1), end - LONGEST_LABEL)

    @cached_property
    def _negation_ends(self) -> Ints:
        return np.sort(self.cues.phrases("negated.forward").end)

    @cached_property
    def _item_starts(self) -> Ints:
        tokens = self.tokens
        starts = np.flatnonzero(self.sentences.starts)
        # The sentence splitter starts a long label in Title Case only a few words before its colon.
        within_label = tokens.title[starts - 1] & tokens.title[starts] & ~tokens.starts_line[starts]
        within_label &= ~is_among(self.answers.end, starts)
        after = np.concatenate((tokens.at_marks(",;:|") + 1, self.cues.phrases("forms.terminators").end))
        return np.flatnonzero(tokens.mask(starts[~within_label], after, self.cells))
