"""Explanations for any network, by integrated gradients (Sundararajan, Taly and Yan, 2017).

Every token of an example is faded in from nothing. A token's weight is its part in the change of the logit, and a
step's weight is the sum over its tokens.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.model import Explanation
from bench.utils.arrays import Floats, Ints

from .batch import ENCODER, Batch
from .loader import BatchLoader, TokenInput

POINTS = 24
"""The number of points of the Gauss-Legendre rule that computes the integral."""
_WORD_START = ("\u0120", "\u2581")
"""How byte-pair and SentencePiece vocabularies mark a word's first piece. WordPiece marks the others, with ##."""
_SPECIAL = re.compile(r"\[[A-Z]+\]|</?[a-z]+>")


def explain(network: nn.Module, loader: BatchLoader, label: int) -> list[Explanation] | None:
    """An explanation of each of the loader's examples, or None if the logits have no gradient for the tokens."""
    found = {}
    for rows in loader.prediction_rows(shared=False):
        arrays = loader.arrays(rows, shared=False)
        weights = _token_weights(network, loader.batch(loader.put(arrays)), label)
        if not weights:
            return None
        totals = np.zeros(arrays["lengths"].sum(), np.float32)
        terms: list[dict[str, float]] = [defaultdict(float) for _ in totals]
        for name, own in weights.items():
            totals += np.bincount(arrays[f"{name}.step"], own, len(totals))
            for step, term, weight in _named(
                loader.inputs[name], arrays[f"{name}.ids"], arrays[f"{name}.offsets"], own
            ):
                terms[step][term] += weight
        for row, index, length in zip(rows, arrays["index"], arrays["lengths"], strict=True):
            found[row] = Explanation(totals[index[:length]], [dict(terms[step]) for step in index[:length]])
    return [found[row] for row in sorted(found)]


def _named(given: TokenInput, ids: Ints, offsets: Ints, weights: Floats) -> Iterator[tuple[int, str, float]]:
    """The step, term and weight of each token or, for an encoder, of each word."""
    vocabulary, pieces = given.terms.vocabulary, given.source is not None
    marks_starts = pieces and sum(term.startswith(_WORD_START) for term in vocabulary) > len(vocabulary) // 10
    for step, (start, stop) in enumerate(pairwise(offsets)):
        pairs = list(zip((vocabulary[i] for i in ids[start:stop]), weights[start:stop].tolist(), strict=True))
        yield from ((step, term, weight) for term, weight in (whole_words(pairs, marks_starts) if pieces else pairs))


def _token_weights(network: nn.Module, batch: Batch, label: int) -> dict[str, Floats]:
    """A weight for each token, of the inputs that the logit has a gradient for. All inputs are faded in together."""
    if ENCODER in batch.inputs:
        with torch.no_grad():
            batch = batch.with_vectors(batch.inputs[ENCODER].vectors)
    totals: dict[str, Tensor] = {}
    # cuDNN's recurrent layers have no backward pass outside training.
    with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
        for point, width in zip(*np.polynomial.legendre.leggauss(POINTS), strict=True):
            presence = {
                name: torch.full_like(tokens.ids, (point + 1) / 2, dtype=torch.float32, requires_grad=True)
                for name, tokens in batch.inputs.items()
            }
            faded = {name: replace(tokens, presence=presence[name]) for name, tokens in batch.inputs.items()}
            logit = network(replace(batch, inputs=faded))[:, label].sum()
            if not logit.requires_grad:
                return {}
            slopes = torch.autograd.grad(logit, list(presence.values()), allow_unused=True)
            for name, slope in zip(presence, slopes, strict=True):
                if slope is not None:
                    totals[name] = totals.get(name, 0) + slope * (width / 2)
    return {name: total.cpu().numpy() for name, total in totals.items()}


def whole_words(pieces: Sequence[tuple[str, float]], marks_starts: bool) -> Iterator[tuple[str, float]]:
    """An encoder's pieces joined into words, each with the sum of their weights. Special tokens are left out."""
    word, total = "", 0.0
    for piece, weight in pieces:
        special = _SPECIAL.fullmatch(piece)
        goes_on = piece.isalnum() and not piece.startswith(_WORD_START) if marks_starts else piece.startswith("##")
        if special or not goes_on or not word.isalnum():
            if word:
                yield word, total
            word, total = "", 0.0
        if not special:
            word += piece.removeprefix("##").lstrip("".join(_WORD_START))
            total += weight
    if word:
        yield word, total
