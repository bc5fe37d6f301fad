"""Explanations for any network, by integrated gradients (Sundararajan, Taly and Yan, 2017).

Every token of an example is faded in from nothing. A token's weight is its part in the change of the logit, and a
step's weight is the sum over its tokens.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.examples import Floats
from bench.core.model import Explanation

from .batch import Batch
from .loader import BatchLoader
from .order import reading_batches

POINTS = 24
"""Of the Gauss-Legendre rule that takes the integral."""
_WORD_START = ("\u0120", "\u2581")
"""How byte-pair and SentencePiece vocabularies mark a word's first piece. WordPiece marks the others, with ##."""
_SPECIAL = re.compile(r"\[[A-Z]+\]|</?[a-z]+>")


def explain(network: nn.Module, loader: BatchLoader, label: int) -> list[Explanation] | None:
    """None for a network whose logits have no gradient with respect to its tokens."""
    vocabulary = loader.terms.vocabulary
    pieces = loader.source is not None
    marks_starts = pieces and sum(term.startswith(_WORD_START) for term in vocabulary) > len(vocabulary) // 10
    found = {}
    for rows in reading_batches(loader.examples, loader.terms.offsets, shared=False):
        arrays = loader.arrays(rows, shared=False)
        weights = _token_weights(network, loader.batch(loader.put(arrays)), label)
        if weights is None:
            return None
        ids, step_weights = (np.split(values, arrays["offsets"][1:-1]) for values in (arrays["ids"], weights))
        for row, index, length in zip(rows, arrays["index"], arrays["lengths"], strict=True):
            terms = []
            for step in index[:length]:
                pairs = list(zip((vocabulary[i] for i in ids[step]), step_weights[step].tolist(), strict=True))
                totals: dict[str, float] = defaultdict(float)
                for term, weight in whole_words(pairs, marks_starts) if pieces else pairs:
                    totals[term] += weight
                terms.append(dict(totals))
            found[row] = Explanation(np.array([step_weights[s].sum() for s in index[:length]], np.float32), terms)
    return [found[row] for row in sorted(found)]


def _token_weights(network: nn.Module, batch: Batch, label: int) -> Floats | None:
    tokens = batch.tokens
    if tokens.read:
        with torch.no_grad():
            vectors = tokens.vectors
        tokens = replace(tokens, read=lambda _: vectors)
    total: Tensor = torch.zeros_like(tokens.ids, dtype=torch.float32)
    # cuDNN's recurrent layers have no backward pass outside training.
    with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
        for point, width in zip(*np.polynomial.legendre.leggauss(POINTS), strict=True):
            presence = torch.full_like(total, (point + 1) / 2, requires_grad=True)
            logit = network(replace(batch, tokens=replace(tokens, presence=presence)))[:, label].sum()
            slope = torch.autograd.grad(logit, presence, allow_unused=True)[0] if logit.requires_grad else None
            if slope is None:
                return None
            total += slope * (width / 2)
    return total.cpu().numpy()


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
