"""A terminology, compiled: its terms as phrases, the concepts of each, and their hierarchy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.utils.arrays import ranges

from .arrays import Bools, Bytes, Hashes, Ints, Spans, bools, concept_ids, leftmost_longest, strings
from .cues import Cues
from .phrases import Phrases
from .rules import load_rules
from .variants import variants

SHORT_TERM = 4
"""An upper-case term of at most this many letters is an abbreviation, and is matched in upper case only."""


def _abbreviations(terms: pa.Array) -> tuple[Bools, Bools]:
    """The terms that need their capitals, and those of them that are also everyday words."""
    lists = load_rules().lists
    capitals = np.flatnonzero(bools(pc.utf8_is_upper(terms)))
    letters = pc.utf8_lower(pc.replace_substring_regex(terms.take(capitals), r"[^\pL\pN]", ""))
    wordlike = bools(pc.match_substring_regex(letters, "[aeiouy]|^.{1,2}$")) & bools(pc.utf8_is_alpha(letters))
    wordlike &= pc.utf8_length(letters).to_numpy() <= SHORT_TERM
    wordlike &= ~bools(pc.is_in(letters, strings(lists["terms.any_case"])))
    everyday = bools(pc.is_in(letters, strings(lists["words.stop"] + lists["words.everyday"])))
    cased, ordinary = np.zeros((2, len(terms)), bool)
    cased[capitals], ordinary[capitals] = wordlike, wordlike & everyday
    return cased, ordinary


def _with_variants(terms: pa.Array, cased: Bools) -> tuple[Phrases, Ints, Ints]:
    """The terms and their variants as phrases, and pairs of a term and an entry. A variant yields to a real term."""
    varied = np.flatnonzero(~cased)
    origin, spellings = variants(terms.take(varied), load_rules())
    phrases, entry = Phrases.compile(pa.concat_arrays([terms, spellings]))
    real = np.zeros(len(phrases.keys), bool)
    real[entry[: len(terms)]] = True
    kept = np.append(np.ones(len(terms), bool), ~real[entry[len(terms) :]])
    return phrases, np.append(np.arange(len(terms)), varied[origin])[kept], entry[kept]


@dataclass(frozen=True)
class Terminology:
    """A *sense* is one concept of one term. Those of the term at entry `e` are `senses[e]` up to `senses[e + 1]`."""

    names: pa.Array
    ids: Hashes
    clinical: Bools
    """For each concept: is it a problem, an intervention, a drug or anatomy?"""
    keys: Hashes
    sieve: Bytes
    senses: Ints
    concept: Ints
    cased: Bools
    parent: Ints
    """Sorted, with `child` beside it."""
    child: Ints

    @classmethod
    def from_terms(cls, terms: Mapping[str, Iterable[str]]) -> Self:
        pairs = [(concept, term) for concept, synonyms in terms.items() for term in synonyms]
        return cls.compile(strings([concept for concept, _ in pairs]), strings([term for _, term in pairs]))

    @classmethod
    def compile(
        cls, concepts: pa.Array, terms: pa.Array, other: pa.Array | None = None, links: pa.Table | None = None
    ) -> Self:
        """`other` names the concepts that are not clinical; `links` has the columns `child` and `parent`."""
        child, parent = (strings(links[name] if links else []) for name in ("child", "parent"))
        encoded = pa.concat_arrays([concepts, child, parent]).dictionary_encode()
        names, numbers = encoded.dictionary, encoded.indices.to_numpy().astype(np.int64)
        concept, child, parent = np.split(numbers, [len(concepts), len(concepts) + len(child)])
        ids, by_parent = concept_ids(names), np.argsort(parent)
        clinical = ~bools(pc.is_in(names, strings([] if other is None else other)))

        cased, ordinary = _abbreviations(terms)
        phrases, term, entry = _with_variants(terms, cased)
        concept, cased, ordinary = concept[term], cased[term], ordinary[term]
        order = np.lexsort((ids[concept], entry))
        entry, concept = entry[order], concept[order]
        new = np.flatnonzero(np.diff(entry, prepend=-1) | np.diff(concept, prepend=-1))
        cased = np.logical_and.reduceat(cased[order], new) | np.logical_or.reduceat(ordinary[order], new)
        senses = np.searchsorted(entry[new], np.arange(len(phrases.keys) + 1))
        hierarchy = parent[by_parent], child[by_parent]
        return cls(names, ids, clinical, phrases.keys, phrases.sieve, senses, concept[new], cased, *hierarchy)

    def save(self, folder: Path) -> None:
        with pa.ipc.new_file(str(folder / "names.arrow"), pa.schema({"name": self.names.type})) as file:
            file.write_batch(pa.record_batch({"name": self.names}))
        for field in fields(self)[1:]:
            np.save(folder / field.name, getattr(self, field.name))

    @classmethod
    def open(cls, folder: Path) -> Self:
        names = pa.ipc.open_file(pa.memory_map(str(folder / "names.arrow"))).get_batch(0)["name"]
        return cls(names, *(np.asarray(np.load(folder / f"{field.name}.npy", "r")) for field in fields(cls)[1:]))

    def descendants(self, seeds: Iterable[str]) -> set[str]:
        """The seeds that it knows, and every concept below them."""
        reached = bools(pc.is_in(self.names, strings(list(seeds)))).copy()
        latest = np.flatnonzero(reached)
        while len(latest):
            children = self.child[ranges(*(np.searchsorted(self.parent, latest + step) for step in (0, 1)))]
            latest = np.unique(children[~reached[children]])
            reached[latest] = True
        return set(self.names.filter(reached).to_pylist())

    @cached_property
    def _needs_capitals(self) -> Bools:
        return np.logical_and.reduceat(self.cased, self.senses[:-1])

    def match(self, cues: Cues, barriers: Bools) -> Spans:
        """The longest terms from left to right."""
        found = Phrases(self.keys, self.sieve).find(cues.tokens, barriers)
        found = found.take(~self._needs_capitals[found.entry] | _abbreviated(cues, found))
        return found.take(leftmost_longest(found.start, found.end))

    def meanings(self, cues: Cues, found: Spans) -> tuple[Ints, Ints]:
        """A pair for each concept of each match: the match's place, and the concept's."""
        first, last = self.senses[found.entry], self.senses[found.entry + 1]
        match, sense = np.repeat(np.arange(len(first)), last - first), ranges(first, last)
        fits = ~self.cased[sense] | _abbreviated(cues, found)[match]
        return match[fits], self.concept[sense[fits]]


def _abbreviated(cues: Cues, found: Spans) -> Bools:
    """Matches in upper case, unless they are everyday words in a passage that is all in upper case."""
    upper, start, end = cues.tokens.upper, found.start, found.end
    everyday = (cues.spellings("stop") | cues.spellings("everyday"))[cues.tokens.spelling[start]]
    last = end - 1 - ~cues.tokens.word[end - 1]
    return upper[start] & upper[last] & ~(everyday & (upper[start - 1] | upper[end]))
