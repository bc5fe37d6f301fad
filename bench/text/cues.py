"""Where the phrases and words of the rules occur in a batch."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from .arrays import Bools, Ints, Spans, strings
from .flags import ATTRIBUTES
from .phrases import Phrases
from .rules import Rules
from .tokens import TokenisedNotes

_PHRASE_TABLES = (*ATTRIBUTES, "scope", "sentences", "headings", "minor_headings", "subheadings", "parts", "forms")


@dataclass(frozen=True)
class Lexicon:
    """One set of phrases, and for each list of the rules, which of them it holds."""

    phrases: Phrases
    members: dict[str, Bools]

    def any_of(self, *names: str) -> Bools:
        """Which phrases are in any of these lists. A list that the rules lack is empty."""
        chosen = np.zeros(len(self.phrases.keys), bool)
        for name in self.members.keys() & names:
            chosen |= self.members[name]
        return chosen


@lru_cache(maxsize=8)
def _lexicon(rules: Rules, tables: tuple[str, ...]) -> Lexicon:
    lists = {name: items for name, items in rules.lists.items() if name.partition(".")[0] in tables}
    phrases, entries = Phrases.compile(strings(list(chain(*lists.values()))))
    members = np.zeros((len(lists), len(phrases.keys)), bool)
    members[np.repeat(np.arange(len(lists)), [len(items) for items in lists.values()]), entries] = True
    return Lexicon(phrases, dict(zip(lists, members, strict=True)))


@dataclass(frozen=True)
class Cues:
    tokens: TokenisedNotes
    rules: Rules
    _words: dict[str, Bools] = field(default_factory=dict)

    @cached_property
    def lexicon(self) -> Lexicon:
        return _lexicon(self.rules, _PHRASE_TABLES)

    @cached_property
    def _matches(self) -> Spans:
        return self.lexicon.phrases.find(self.tokens, self.tokens.starts_paragraph)

    @cached_property
    def _known_words(self) -> tuple[Ints, Ints]:
        return _lexicon(self.rules, ("words",)).phrases.entries(self.tokens.spelling_hashes)

    def phrases(self, *names: str) -> Spans:
        """All matches of these lists, overlapping ones too."""
        return self._matches.take(np.flatnonzero(self.lexicon.any_of(*names).take(self._matches.entry)))

    def spellings(self, name: str) -> Bools:
        """The distinct spellings that are in a list of the table `words`."""
        spellings, entries = self._known_words
        listed = np.zeros(len(self.tokens.spellings), bool)
        listed[spellings] = _lexicon(self.rules, ("words",)).any_of(f"words.{name}")[entries]
        return listed

    def words(self, name: str) -> Bools:
        """The tokens that are in a list of the table `words`."""
        if name not in self._words:
            self._words[name] = self.spellings(name).take(self.tokens.spelling)
        return self._words[name]
