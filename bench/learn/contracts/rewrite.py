"""Rewrites the steps that some examples do not read, to find a model that looks at them anyway."""

from dataclasses import replace

import numpy as np

from bench.core.examples import Examples, Steps
from bench.core.inputs import Input, Matrix, Mentions, StepVectors, Terms, Texts, WordVectors
from bench.learn.encoders.vectors import TokenVectors
from bench.learn.features.ngrams import StepNgrams
from bench.learn.features.ragged import RaggedArray
from bench.utils.arrays import Ints, offsets_of


def _terms_from[AnyTerms: Terms](terms: AnyTerms, source: Ints) -> AnyTerms:
    positions = terms.positions(source)
    moved = replace(terms, ids=terms.ids[positions], offsets=offsets_of(terms.lengths(source)))
    if isinstance(moved, Mentions):
        return replace(moved, flags=moved.flags[positions], numbers=moved.numbers[positions])
    return moved


def _input_from(given: Input, source: Ints, rows: Ints) -> Input:
    """The input with step i replaced by step `source[i]`, or with every example's row emptied but for `rows`."""
    if isinstance(given, Matrix):
        return replace(given, stop=np.where(np.isin(np.arange(len(given.stop)), rows), given.stop, given.start))
    if isinstance(given, WordVectors):
        return given
    if isinstance(given, Texts):
        moved = RaggedArray(given.data, given.offsets).take(source)
        return Texts(moved.values, moved.offsets)
    if isinstance(given, StepVectors):
        return StepVectors(given.values[source])
    if isinstance(given, Terms):
        return _terms_from(given, source)
    if isinstance(given, StepNgrams):
        return replace(given, steps=given.steps.take(source))
    assert isinstance(given, TokenVectors)
    return replace(given, tokens=_terms_from(given.tokens, source), first=given.first[source])


def with_other_steps_rewritten(examples: Examples) -> Examples:
    steps = examples.steps
    unread = np.ones(len(steps.hours), bool)
    unread[examples.step_rows()] = False
    source = np.where(unread, np.random.default_rng(0).integers(len(unread), size=len(unread)), np.arange(len(unread)))
    later = unread * np.float32(100)
    inputs = {name: _input_from(given, source, examples.rows) for name, given in steps.inputs.items()}
    return replace(examples, steps=Steps(steps.hours + later, steps.gaps + later, steps.characters[source], inputs))
