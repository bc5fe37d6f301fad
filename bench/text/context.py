"""ConText (Harkema and others, 2009): each trigger has a scope, and a mention in that scope takes its attribute."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.utils.arrays import offsets_of

from .arrays import NEVER, Bools, Bytes, Ints, Spans, any_between, following, leftmost_longest, preceding
from .cues import Cues
from .flags import ATTRIBUTES
from .forms import Forms
from .sentences import LINKS

FORWARD = ("forward", "forward_item", "forward_word")
BACKWARD = ("backward", "backward_item", "backward_word")


@dataclass(frozen=True)
class Context:
    """The mentions of a batch, which do not overlap, and all that bounds a scope among them."""

    cues: Cues
    mentions: Spans
    interior: Bools
    """The tokens that continue a mention. Nothing ends there."""
    starts: Bools
    items: Bools
    forms: Forms

    def flags(self) -> Bytes:
        flags = np.zeros(len(self.mentions.start), np.uint8)
        for attribute, bit in ATTRIBUTES.items():
            flags[self._in_scope(attribute)] |= bit
        if len(self.forms.refused):
            flags[self.cues.tokens.mask(self.forms.refused)[self.mentions.end - 1]] |= ATTRIBUTES["negated"]
        return flags

    def _in_scope(self, attribute: str) -> Bools:
        cues = self.cues
        found = cues.phrases(*(f"{attribute}.{kind}" for kind in (*FORWARD, *BACKWARD, "answers", "pseudo")))
        # In 'no change in vision', a term may claim a word of the pseudo-trigger 'no change'.
        claimed = self.interior[found.end] & any_between(self.mentions.start, found.start + 1, found.end)
        found = found.take(~(claimed & cues.lexicon.members[f"{attribute}.pseudo"][found.entry]))
        # Read from the right, so that 'negative for' beats 'is negative' as a pseudo-trigger beats what it holds.
        found = found.take(leftmost_longest(-found.end, -found.start)[::-1])

        def of(kind: str) -> Bools:
            return cues.lexicon.members[f"{attribute}.{kind}"][found.entry]

        # A trigger within a term ('migraine without aura') acts only if it is at the end that it faces away from.
        opens, closes = ~self.interior[found.start], ~self.interior[found.end]
        whole = ~any_between(self._edges, found.start + 1, found.end)
        live = ~of("pseudo") & ~self._form_answers[found.end - 1]
        answers = live & of("answers") & self._ends_item[found.end]
        ahead = live & ~answers & (opens | ~whole)
        behind = live & (closes | ~whole) & (opens | ~whole)

        window = cues.rules.numbers[f"{attribute}.window"]
        terminators = self._terminators(attribute)
        change = np.zeros(len(self.mentions.start) + 1, np.int64)

        def cover(places: Ints, start: Ints, end: Ints) -> None:
            first = np.searchsorted(places, start)
            np.add.at(change, first, 1)
            np.add.at(change, np.maximum(first, np.searchsorted(places, end)), -1)

        for kind in FORWARD:
            triggers = found.take(ahead & of(kind))
            cover(self.mentions.start, triggers.start + 1, self._forward(kind, triggers.end, terminators, window))
        for kind in BACKWARD:
            triggers = found.take(behind & (of(kind) | (answers & (kind == "backward_item"))))
            reach = self._backward(kind, triggers.start, terminators, window)
            cover(self.mentions.end, reach + 1, triggers.start + 1)
        return np.cumsum(change[:-1]) > 0

    def _forward(self, kind: str, at: Ints, terminators: Ints, window: int) -> Ints:
        """The token before which the scope ends, for triggers that end at `at`."""
        if not len(at):
            return at
        tokens = self.cues.tokens
        linked = self._links[at] & ~self.starts[at]
        begin = at + linked
        # 'Denies:' at the end of a line speaks for the list below it.
        heads_list = linked & tokens.starts_line[begin] & (tokens.mark[at] == ord(":")) & (kind == "forward")
        end = np.where(heads_list, following(self._firm_stops, begin), following(self._stops, begin))
        end = np.minimum(end, following(terminators, begin))
        bracket = preceding(self._brackets, at - 1)
        end = np.where(tokens.mark[bracket] == ord("("), np.minimum(end, following(self._brackets, at)), end)
        separator = following(self._separators, begin)
        if kind == "forward_word":
            return np.minimum(end, begin + 1)
        if kind == "forward_item":
            end = np.minimum(end, following(self._item_stops, begin))
            return np.minimum(end, self._words_on(begin, self.cues.rules.numbers["scope.item_window"]))
        # The window opens anew at each item of a list.
        ends = self._words_on(self._separators + 1, window)
        too_long = ends[ends <= np.append(self._separators[1:], NEVER)]
        limit = self._words_on(begin, window)
        limit = np.where(separator < limit, following(too_long, limit), limit)
        return np.where(heads_list, end, np.minimum(np.minimum(end, limit), following(self._clauses, begin)))

    def _backward(self, kind: str, at: Ints, terminators: Ints, window: int) -> Ints:
        """The first token of the scope, for triggers that start at `at`."""
        tokens = self.cues.tokens
        linked = (self._links[at - 1] | (tokens.mark[at - 1] == ord("("))) & ~tokens.starts_paragraph[at]
        at = np.where(linked, at - 1, at)
        start = np.maximum(preceding(self._stops, at - 1), preceding(terminators, at - 1) + 1)
        start = np.where(self.starts[at] & (~linked | tokens.starts_paragraph[at]), at, start)
        if kind == "backward_word":
            return np.maximum(start, at - 1)
        if kind == "backward_item":
            start = np.maximum(start, preceding(self._item_stops, at - 1) + 1)
            window = self.cues.rules.numbers["scope.item_window"]
        return np.maximum(start, self._words_on(at, -window))

    def _terminators(self, attribute: str) -> Ints:
        found = self.cues.phrases("scope.terminators", f"{attribute}.terminators")
        return found.start[~self.interior[found.start]]

    def _words_on(self, at: Ints, count: int) -> Ints:
        """The token that lies so many words further on. A mention counts as one word."""
        place = self._words_before.take(at, mode="clip") + count
        return np.where(place < 0, 0, self._words.take(place, mode="clip"))

    def _free(self, tokens: Bools) -> Ints:
        return np.flatnonzero(tokens & ~self.interior)

    @cached_property
    def _form_answers(self) -> Bools:
        return self.cues.tokens.mask(self.forms.answers)

    @cached_property
    def _edges(self) -> Ints:
        return np.flatnonzero(~self.interior)

    @cached_property
    def _words(self) -> Ints:
        return np.append(self._free(self.cues.tokens.word), NEVER)

    @cached_property
    def _words_before(self) -> Ints:
        return offsets_of((self.cues.tokens.word & ~self.interior).astype(np.int64))

    @cached_property
    def _links(self) -> Bools:
        return self.cues.tokens.is_mark(LINKS)

    @cached_property
    def _brackets(self) -> Ints:
        return self._free(self.cues.tokens.is_mark("()") | self.cues.tokens.starts_paragraph)

    @cached_property
    def _colons(self) -> Bools:
        """Those that end a scope: not the one in a time of day, nor in 'the following:'."""
        tokens = self.cues.tokens
        colons = tokens.is_mark(":;") & ~np.roll(self.cues.words("leading"), 1)
        at = np.flatnonzero(colons)
        colons[at[tokens.starts_with_digit(at + 1) & tokens.touches_next(at)]] = False
        return colons

    @cached_property
    def _stops(self) -> Ints:
        return self._free(self.starts | self._colons | self.cues.tokens.is_mark("-"))

    @cached_property
    def _firm_stops(self) -> Ints:
        return self._free((self.starts & ~self.items) | self._colons)

    @cached_property
    def _item_stops(self) -> Ints:
        terminators = self.cues.tokens.mask(self.cues.phrases("scope.item_terminators").start)
        return self._free(self.cues.words("separators") | terminators)

    @cached_property
    def _separators(self) -> Ints:
        return self._free(self.cues.words("separators") | self.cues.words("alternatives"))

    @cached_property
    def _ends_item(self) -> Bools:
        return self.starts | self.cues.tokens.is_mark(",;.)-") | self.cues.words("separators")

    @cached_property
    def _clauses(self) -> Ints:
        """Separators before an item with a verb of its own, as in 'no fever, anemia is worse'."""
        verbs = self.cues.phrases("scope.verbs").start
        verbs = verbs[~self.interior[verbs]]
        at = preceding(self._separators, verbs)
        stop = following(self._stops, at + 1)
        return at[(at >= 0) & self.cues.words("separators")[at] & (verbs < stop)]
