"""Boosted trees as plain arrays. XGBoost grows them, but importing it takes a second, which `predict` is spared."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from bench.utils.arrays import Floats, Ints, offsets_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from xgboost import Booster

    type Matrix = Floats | csr_array

FILE = "trees.safetensors"
NODES_AT_ONCE = 1 << 16
"""Rows times trees in one pass. It is small enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Forest:
    """A sum of trees. Each array but `roots` and `bias` has an element for each node of every tree."""

    roots: Ints
    children: Ints
    """[nodes, 2]: where a value below the cut goes, and where any other goes. A leaf leads to itself."""
    feature: Ints
    cut: Floats
    missing_right: NDArray[np.bool_]
    value: NDArray[np.float64]
    """A leaf's part of the logit. An inner node has the mean of its leaves over the training examples."""
    bias: NDArray[np.float64]

    @staticmethod
    def of(booster: Booster) -> Forest:
        trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
        offsets = offsets_of(np.array([len(tree["left_children"]) for tree in trees], np.int64))

        def joined(name: str, kind: type) -> NDArray[Any]:
            return np.array([value for tree in trees for value in tree[name]], kind)

        children = np.stack([joined("left_children", np.int64), joined("right_children", np.int64)], 1)
        leaf, first = children[:, 0] < 0, np.repeat(offsets[:-1], np.diff(offsets))
        children = np.where(leaf[:, None], np.arange(len(leaf))[:, None], children + first[:, None])
        cut, covers = joined("split_conditions", np.float32), joined("sum_hessian", np.float64)[children] + 1e-12
        value, inner = cut.astype(np.float64), np.flatnonzero(~leaf)  # XGBoost keeps a leaf's value as its cut
        while len(inner):  # as many times as the trees are deep
            value = np.where(leaf, value, np.average(value[children], 1, covers))
            inner = children[inner][~leaf[children[inner]]]
        feature, missing_right = joined("split_indices", np.int64), ~joined("default_left", np.bool_)
        forest = Forest(offsets[:-1], children, feature, cut, missing_right, value, np.zeros(()))
        zeros = np.zeros((1, booster.num_features()), np.float32)
        return replace(forest, bias=(booster.inplace_predict(zeros, predict_type="margin") - forest.logits(zeros))[0])

    @staticmethod
    def sum(forests: Sequence[Forest]) -> Forest:
        firsts = offsets_of(np.array([len(forest.cut) for forest in forests]))[:-1]
        moved = [
            replace(f, roots=f.roots + at, children=f.children + at) for f, at in zip(forests, firsts, strict=True)
        ]
        names = [field.name for field in fields(Forest) if field.name != "bias"]
        arrays = {name: np.concatenate([getattr(forest, name) for forest in moved]) for name in names}
        return Forest(**arrays, bias=np.array(sum(forest.bias for forest in forests)))

    @staticmethod
    def empty() -> Forest:
        none = np.zeros(0, np.int64)
        return Forest(none, none.reshape(0, 2), none, none.astype(np.float32), none > 0, np.zeros(0), np.zeros(()))

    def renumbered(self, numbers: Ints) -> Forest:
        """The same trees for a matrix in which feature i has the column `numbers[i]`."""
        return replace(self, feature=numbers[self.feature])

    def compact(self) -> tuple[Forest, Ints]:
        """The same trees for a matrix of only the features that they use, and those features in rising order."""
        used, feature = np.unique(self.feature, return_inverse=True)
        return replace(self, feature=feature), used

    def times(self, factor: float) -> Forest:
        return replace(self, value=self.value * factor, bias=self.bias * factor)

    def _descent(self, x: Floats) -> Iterator[Ints]:
        """[rows, trees]: the node that each row has reached, level by level."""
        nodes, starts = np.tile(self.roots, (len(x), 1)), np.arange(len(x))[:, None] * x.shape[1]
        x, level = np.ascontiguousarray(x, np.float32), self.roots
        missing = np.isnan(x).any()
        yield nodes
        while len(level := self.children[level[self.children[level, 0] != level]].ravel()):
            values = x.take(starts + self.feature.take(nodes))
            right = values >= self.cut.take(nodes)
            if missing:
                right |= np.isnan(values) & self.missing_right.take(nodes)
            nodes = self.children.take(2 * nodes + right)
            yield nodes

    def _parts(self, x: Matrix) -> Iterator[Floats]:
        """A few rows at a time, with NaN for what a sparse matrix does not store."""
        size = max(NODES_AT_ONCE // max(len(self.roots), x.shape[1] // 16, 1), 1)
        for start in range(0, max(x.shape[0], 1), size):
            if isinstance(part := x[start : start + size], np.ndarray):
                yield part
            else:
                stored, dense = part.tocoo(), np.full(part.shape, np.nan, np.float32)
                dense[stored.coords] = stored.data
                yield dense

    def logits(self, x: Matrix) -> NDArray[np.float64]:
        """[rows] for x [rows, features]. A value is missing if it is NaN, or if a sparse x does not store it."""
        sums = [self.value.take([*self._descent(part)][-1]).sum(1) for part in self._parts(x)]
        return np.asarray(np.concatenate(sums) + self.bias)

    def contributions(self, x: Matrix) -> NDArray[np.float64]:
        """[rows, features]: what the cuts on each feature added to the logit, on each row's way down (Saabas, 2014)."""
        parts = []
        for part in self._parts(x):
            path = np.array([*self._descent(part)])
            places = np.arange(len(part))[:, None] * part.shape[1] + self.feature[path[:-1]]
            gains = np.diff(self.value[path], axis=0)
            parts.append(np.bincount(places.ravel(), gains.ravel(), part.size).reshape(part.shape))
        return np.concatenate(parts)


def save_forests(folder: Path, forests: Sequence[Forest]) -> None:
    arrays = {f"{at}.{name}": np.array(each) for at, one in enumerate(forests) for name, each in vars(one).items()}
    save_file(arrays, folder / FILE)


def load_forests(folder: Path) -> list[Forest]:
    arrays, names = load_file(folder / FILE), [field.name for field in fields(Forest)]
    return [Forest(*(arrays[f"{at}.{name}"] for name in names)) for at in range(len(arrays) // len(names))]
