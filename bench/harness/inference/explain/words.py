"""Moves the weights of a model's terms onto the whole words of the notes that gave those terms.

A term may be a word, a pair of words, a concept or an affix such as `-ehydr-`. Within a step, its weight is divided
evenly among the places where it occurs. A word is told apart by its context, so "no ARDS" and "ARDS" are two words.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from bench.learn.features.affixes import affixes_of
from bench.learn.features.matrices import positions
from bench.learn.features.ragged import RaggedArray
from bench.learn.features.vocabulary import known_terms, term_ids
from bench.report.explanation import Word
from bench.text.arrays import Bools, Hashes, concept_ids, strings
from bench.text.batches import cut
from bench.text.flags import Flag
from bench.text.mentions import FoundMentions, read_mentions
from bench.text.readings import READINGS, term_as_read
from bench.text.rules import load_rules
from bench.text.terminology import Terminology
from bench.text.words import split_words
from bench.utils.arrays import Ints, ranges

CONTEXTS = {
    "": 0,
    "negated": Flag.NEGATED,
    "about someone else": Flag.OTHER_PERSON,
    "hypothetical": Flag.HYPOTHETICAL,
    "uncertain": Flag.UNCERTAIN,
    "in the past": Flag.HISTORICAL,
}
"""What the page says of a word. Of several that apply, it says the first."""
Links = tuple[Ints, Ints]
"""Pairs of a term and a token that it stands for."""


@dataclass(frozen=True)
class Words:
    """The distinct words of each text. With a terminology, a concept's whole phrase is one word."""

    text: Ints
    key: Hashes
    """The same for the same word in the same context, in any text."""
    context: Ints
    """A position in `CONTEXTS`."""
    content: Bools
    """Whether it is a content word, and no number, mark or stop word."""
    spans: RaggedArray
    """For each word, the start and end of each occurrence in its text, in characters."""

    @staticmethod
    def of(texts: pa.Array) -> "Words":
        return Words.joined([batch.words()[0] for batch in TextBatch.batches(texts, None)])

    @staticmethod
    def joined(parts: Sequence["Words"]) -> "Words":
        columns = (
            (each.text, each.key, each.context, each.content, each.spans.values, each.spans.lengths) for each in parts
        )
        text, key, context, content, spans, lengths = map(np.concatenate, zip(*columns, strict=True))
        return Words(text, key, context, content, RaggedArray.of(spans, lengths))

    def occurrences(self, word: int) -> list[list[int]]:
        found: list[list[int]] = self.spans.values[self.spans.offsets[word] : self.spans.offsets[word + 1]].tolist()
        return found

    def shown(self, word: int, texts: pa.Array) -> Word:
        start, end = self.occurrences(word)[0]
        return Word(" ".join(texts[self.text[word]].as_py()[start:end].split()), [*CONTEXTS][self.context[word]])


@dataclass(frozen=True)
class TextBatch:
    """A batch of texts as the text pipeline reads them."""

    texts: range
    """Their positions among all the texts."""
    passes: Sequence[FoundMentions]
    """For the notes' own words and pairs, and then for any terminology's concepts."""

    @staticmethod
    def batches(texts: pa.Array, terminology: Terminology | None) -> Iterator["TextBatch"]:
        vocabularies = [None, terminology] if terminology else [None]
        for first, some in cut(strings(texts)):
            yield TextBatch(
                range(first, first + len(some)), [read_mentions(some, each, load_rules()) for each in vocabularies]
            )

    def words(self) -> tuple[Words, Ints]:
        """The words, and which of them each token belongs to."""
        own, *concepts = self.passes
        tokens = own.cues.tokens
        first, last = np.arange(len(tokens)), np.arange(len(tokens))
        key, flags = tokens.hashes.copy(), np.zeros(len(tokens), np.uint8)
        single = own.spans.end - own.spans.start == 1
        flags[own.spans.start[single]] = own.flags[single]
        for found in concepts:
            start, end, entry = found.spans
            inside, mention = ranges(start, end), np.repeat(np.arange(len(start)), end - start)
            first[inside], last[inside], flags[inside] = start[mention], end[mention] - 1, found.flags[mention]
            key[inside] = concept_ids(found.names.take(entry))[mention]
        context = np.argmax(flags[:, None] & np.array([*CONTEXTS.values()], np.uint8) > 0, 1)
        key, text = key + context.astype(np.uint64), tokens.rows(first)

        numbers = pa.array(key).dictionary_encode().indices.to_numpy()
        _, example, word = np.unique(text << 32 | numbers, return_index=True, return_inverse=True)
        heads = np.flatnonzero(first == np.arange(len(tokens)))
        heads = heads[np.argsort(word[heads], kind="stable")]
        edges = [
            tokens.characters.within_note(at, text[heads]) for at in (tokens.start[heads], tokens.end[last[heads]])
        ]
        spans = RaggedArray.of(np.stack(edges, 1), np.bincount(word[heads], minlength=len(example)))
        content = tokens.mask(own.spans.start)[example]
        return Words(self.texts.start + text[example], key[example], context[example], content, spans), word

    def links(self, terms: pa.Array) -> Links:
        """A term that is none of the pipeline's, such as a cased word of an encoder, stands for its own words."""
        tokens = self.passes[0].cues.tokens
        words = np.flatnonzero(tokens.word)

        def of_spellings(lists: RaggedArray) -> Links:
            each = lists.take(tokens.spelling[words])
            return each.values, words[each.owners]

        names = [[word, *affixes_of(word)] for word in tokens.folded.to_pylist()]
        links = [of_spellings(known_terms(pa.array(names, pa.list_(pa.string())), terms).distinct())]
        links += [link for found in self.passes for link in _of_mentions(found, terms)]

        others = np.setdiff1d(np.arange(len(terms)), np.concatenate([term for term, _ in links]))
        parts, distinct = split_words(terms.take(others)), tokens.folded.unique()
        has = known_terms(parts.cast(pa.list_(pa.large_string())), distinct).counts(len(distinct)).T.tocsr()
        links.append(
            of_spellings(
                RaggedArray(others[has.indices], has.indptr).take(term_ids(tokens.folded, distinct).astype(np.int64))
            )
        )
        term, token = map(np.concatenate, zip(*links, strict=True))
        return term, token

    def shares(self, texts: Ints, terms: pa.Array, word: Ints) -> sparse.csr_array:
        """[terms, words]: how each term, in the text that `texts` gives for it, is divided among that text's words."""
        encoded = terms.dictionary_encode()
        keys, place = np.unique((texts - self.texts.start) << 32 | encoded.indices.to_numpy(), return_inverse=True)
        term, token = self.links(encoded.dictionary)
        key = positions(self.passes[0].cues.tokens.rows(token) << 32 | term, keys)
        key, token = key[key >= 0], token[key >= 0]
        return sparse.csr_array((1 / np.bincount(key)[key], (key, word[token])), (len(keys), word.max(initial=-1) + 1))[
            place
        ]


def _of_mentions(found: FoundMentions, terms: pa.Array) -> Iterator[Links]:
    """A term that names a reading, such as `ards [negated]`, stands only for the mentions that are read so."""
    for reading, holds in READINGS.items():
        suffix = pa.scalar(term_as_read("", reading), found.names.type)
        names = pc.binary_join_element_wise(found.names, suffix, pa.scalar("", found.names.type))
        term: NDArray[np.int32] = term_ids(names, terms)[found.spans.entry]
        chosen = (term >= 0) & holds(found.flags)
        start, end, _ = found.spans.take(chosen)
        yield np.repeat(term[chosen], end - start).astype(np.int64), ranges(start, end)


def word_weights(
    texts: pa.Array, terminology: Terminology | None, weights: pa.Table, rows: int
) -> tuple[Words, sparse.csr_array]:
    """The texts' words, and their weights [rows, words].

    `weights` has the columns `term`, `weight`, `text` (the position of the text that holds the term) and `row`.
    """
    parts, matrices = [], []
    for batch in TextBatch.batches(texts, terminology):
        words, word = batch.words()
        own = weights.filter((pc.field("text") >= batch.texts.start) & (pc.field("text") < batch.texts.stop))
        shares = batch.shares(own["text"].to_numpy(), own["term"].combine_chunks(), word)
        places = own["row"].to_numpy(), np.arange(len(own))
        matrices.append(sparse.csr_array((own["weight"].to_numpy(), places), (rows, len(own))) @ shares)
        parts.append(words)
    return Words.joined(parts), sparse.hstack(matrices, "csr")
