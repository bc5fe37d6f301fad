"""Finds and reads the mentions of outcomes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from bench.text import Terminology
from bench.text.batches import NoteBatch
from bench.text.mentions import read_mentions
from bench.text.rules import expand, load_rules

from ..definition import OutcomeTerms, Wording
from .misspellings import misspellings
from .passages import Passage, has, passages
from .readings import Reading, reading_of
from .search import search_condition

SAME_MENTION = 12
"""A stage within so many characters of a phrase describes it, and is no mention of its own."""
CONCEPT = "concept"
_MISSPELLING = "misspelling"
_COLUMNS = pa.schema(
    {"note_id": pa.int64(), "outcome": pa.int32(), "start": pa.int64()}
    | dict.fromkeys(("wording", "reading", "words", "excerpt"), pa.string())
    | dict.fromkeys(("before_colon", "kept", "negated"), pa.bool_())
)


def _row(notes: NoteBatch, outcome: int, wording: str, reading: Reading, passage: Passage) -> dict[str, object]:
    note_id = notes.note_ids[passage.mention["row"]].as_py()
    own = {"note_id": note_id, "outcome": outcome, "wording": wording, "reading": reading.value}
    said = {"words": passage.term, "excerpt": passage.excerpt, "before_colon": passage.before_colon}
    return passage.mention | own | said


def _misspelt(phrases: list[str], words: Sequence[str]) -> Iterator[str]:
    slips = {word: sorted(misspellings(word)) for word in words}
    for parts in map(str.split, phrases):
        for at, word in enumerate(parts):
            yield from (" ".join([*parts[:at], slip, *parts[at + 1 :]]) for slip in slips.get(word, ()))


@dataclass(frozen=True)
class PhraseFinder:
    """The phrases of several outcomes, which one pass over the notes finds together."""

    outcomes: Sequence[OutcomeTerms]

    @cached_property
    def _wordings(self) -> list[tuple[int, Wording, list[str]]]:
        """Each outcome's position, with each of its wordings and that wording's phrases in full."""
        found = []
        for position, terms in enumerate(self.outcomes):
            own = [(Wording("phrase", ()), list(terms.phrases))]
            own += [(wording, list(expand(wording.rule, list(wording.phrases)))) for wording in terms.wordings]
            plain = [phrase for wording, phrases in own if not wording.needs for phrase in phrases]
            own.append((Wording(_MISSPELLING, ()), sorted(set(_misspelt(plain, terms.misspelt)) - set(plain))))
            found += [(position, wording, phrases) for wording, phrases in own]
        return found

    @cached_property
    def terminology(self) -> Terminology:
        """A concept for each wording, named by its position."""
        return Terminology.from_terms({f"{at:04}": phrases for at, (_, _, phrases) in enumerate(self._wordings)})

    def could_hold(self) -> str:
        """An SQL condition on `text` that every note with one of the phrases meets."""
        spelt = [phrase for _, wording, phrases in self._wordings if wording.rule != _MISSPELLING for phrase in phrases]
        return search_condition(spelt, {word for terms in self.outcomes for word in terms.misspelt})

    def _candidates(self, notes: NoteBatch) -> list[tuple[int, Wording, Passage]]:
        """Each mention with its outcome, and the first wording that it fits."""
        found, fitting = read_mentions(notes.texts, self.terminology, load_rules()), {}
        for passage in passages(
            notes.texts, found, found.table().sort_by([("row", "ascending"), ("concept", "ascending")])
        ):
            outcome, wording, _ = self._wordings[int(passage.mention["concept"])]
            place = passage.mention["row"], passage.mention["start"]
            if place not in fitting and has(wording.needs, passage.marked):
                fitting[place] = outcome, wording, passage
        return [fitting[place] for place in sorted(fitting)]

    def find(self, notes: NoteBatch) -> pa.Table:
        """A row for each mention in these notes."""
        candidates, rows = self._candidates(notes), []
        for at, (outcome, wording, passage) in enumerate(candidates):
            beside = candidates[max(0, at - 1) : at + 2]
            phrases = [other for same, kind, other in beside if same == outcome and not kind.needs]
            if not (wording.needs and any(_describes(passage, phrase) for phrase in phrases)):
                rows.append(_row(notes, outcome, wording.rule, reading_of(passage, self.outcomes[outcome]), passage))
        return pa.Table.from_pylist(rows, _COLUMNS)


def _describes(passage: Passage, other: Passage) -> bool:
    one, two = passage.mention, other.mention
    close = one["row"] == two["row"] and max(one["start"] - two["end"], two["start"] - one["end"]) <= SAME_MENTION
    # In "ARF, likely ATN" the phrase is a guess at the cause.
    return bool(close and not (two["uncertain"] and two["start"] > one["end"] + 1))


def find_concepts(terms: OutcomeTerms, terminology: Terminology, tree: Collection[str], notes: NoteBatch) -> pa.Table:
    """A row for each mention of a concept of the tree. A term that also names a concept outside it is ambiguous."""
    found = read_mentions(notes.texts, terminology, load_rules())
    mentions = found.table()
    inside = pc.is_in(mentions["concept"], pa.array(tree, pa.string()))
    own, others = mentions.filter(inside), mentions.filter(pc.invert(inside))
    shared = own.join(others.select(["row", "start"]), ["row", "start"], join_type="left semi")
    ambiguous = set(zip(shared["row"].to_pylist(), shared["start"].to_pylist(), strict=True))
    rows = []
    for passage in passages(notes.texts, found, own):
        clear = (passage.mention["row"], passage.mention["start"]) not in ambiguous
        rows.append(_row(notes, 0, CONCEPT, reading_of(passage, terms) if clear else Reading.AMBIGUOUS, passage))
    return pa.Table.from_pylist(rows, _COLUMNS)
