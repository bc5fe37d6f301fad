"""The clusters of a clustering model, and the words that are typical of each."""

import numpy as np
import pyarrow as pa

from bench.harness.inference.explain.notes import step_texts
from bench.harness.inference.explain.words import Words
from bench.harness.inference.scored_data import ScoredData
from bench.report.explanation import Word
from bench.utils.arrays import Ints

TYPICAL_WORDS = 8
SAMPLED_EXAMPLES = 2000


def clusters_of(scored: ScoredData, examples: Ints) -> Ints | None:
    """Each example's cluster in the first fit, since each fit numbers its own. An ensemble has none."""
    fit = scored.fitted.fits[0][0]
    if fit.members or not len(examples):
        return None
    model, inputs = scored.fitted.model(fit, scored.examples)
    found = model.clusters(inputs.take(examples))
    return found.assignment if found else None


def typical_words(texts: pa.Array, clusters: Ints) -> dict[int, list[Word]]:
    """For each cluster, the words that the most of its texts have and the fewest of the others."""
    words = Words.of(texts)
    _, number = np.unique(words.key, return_inverse=True)
    everywhere, typical = np.bincount(number), {}
    for cluster, size in zip(*np.unique(clusters, return_counts=True), strict=True):
        own = np.flatnonzero((clusters[words.text] == cluster) & words.content)
        _, first, count = np.unique(number[own], return_index=True, return_counts=True)
        elsewhere, others = everywhere[number[own[first]]] - count, len(texts) - size
        strength = count * np.log((count + 0.5) / (size + 1) / ((elsewhere + 0.5) / (others + 1)))
        strength *= count * others > elsewhere * size
        best = np.argsort(-strength, kind="stable")[:TYPICAL_WORDS]
        typical[int(cluster)] = [words.shown(word, texts) for word in own[first[best[strength[best] > 0]]]]
    return typical


def cluster_words(scored: ScoredData) -> dict[int, list[Word]]:
    """`typical_words` of the last steps of examples from all of the data."""
    readable = np.flatnonzero(scored.reasons == "")
    sample = readable[:: len(readable) // SAMPLED_EXAMPLES + 1]
    clusters = clusters_of(scored, sample)
    return {} if clusters is None else typical_words(step_texts(scored.cohort, scored.examples.last[sample]), clusters)
