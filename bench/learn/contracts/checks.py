"""The contract of a model, as checks. Each returns what it measured, or None if it does not apply."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile, is_zipfile

import numpy as np
from scipy.special import expit

from bench.core.examples import Examples
from bench.core.features import FEATURISERS
from bench.learn.contracts.cohort import Planted
from bench.learn.contracts.rewrite import with_other_steps_rewritten
from bench.learn.contracts.subject import BF16_TOLERANCE, Subject, checked_logits, require
from bench.utils.arrays import Floats

LAST_NOTE_AUROC = 0.85
FIRST_NOTE_AUROC = 0.9
LAST_VALUE_AUROC = 0.9
CHANCE_WITHIN = 0.08

INDEPENDENT = [2, 3]
"""The labels of `IRREGULAR` that nothing predicts."""
ONE_STEP = Planted(train=60, valid=20, test=20, steps=1, irregular=True, class_weights=True)
WEIGHTED = Planted(("last", "none"), train=48, valid=24, test=24, steps=2)


def _auroc(labels: Examples, logits: Floats, columns: list[int]) -> float:
    from sklearn.metrics import roc_auc_score

    return float(np.mean([roc_auc_score(labels.y[:, column], logits[:, column]) for column in columns]))


def _learns(subject: Subject, design: Planted, least: float) -> str:
    data = subject.data(design)
    auroc = _auroc(data.test, checked_logits(subject.fit(data), data.test), [0])
    require(auroc >= least, f"Its AUROC is {auroc:.3f}, below {least}, where one input gives the label away.")
    return f"AUROC {auroc:.3f}"


def learns_a_word_in_the_last_note(subject: Subject) -> str | None:
    return _learns(subject, Planted(("last",)), LAST_NOTE_AUROC) if subject.learns_from("notes") else None


def learns_a_word_in_the_first_note(subject: Subject) -> str | None:
    card = subject.model_class.card
    return (
        _learns(subject, Planted(("first",)), FIRST_NOTE_AUROC)
        if card.history and subject.learns_from("notes")
        else None
    )


def learns_the_last_value_of_a_measurement(subject: Subject) -> str | None:
    return _learns(subject, Planted(("value",)), LAST_VALUE_AUROC) if subject.learns_from("structured") else None


def works_without_its_optional_inputs(subject: Subject) -> str | None:
    card = subject.model_class.card
    kinds = sorted({FEATURISERS[name].reads for name in card.optional_inputs})
    for kind in kinds:
        if inputs := [*card.inputs, *(name for name in card.optional_inputs if FEATURISERS[name].reads != kind)]:
            data = subject.data(ONE_STEP, inputs)
            checked_logits(subject.fit(data), data.test)
    return " and ".join(f"without {kind} inputs" for kind in kinds) or None


def scores_at_chance_on_independent_labels(subject: Subject) -> str:
    auroc = _auroc(subject.irregular.test, subject.logits, INDEPENDENT)
    require(abs(auroc - 0.5) <= CHANCE_WITHIN, f"Its AUROC is {auroc:.3f} on labels that nothing predicts.")
    return f"AUROC {auroc:.3f}"


def ignores_later_notes(subject: Subject) -> str:
    test = subject.irregular.test
    early = test.take(np.flatnonzero(test.stop - test.start <= 3))
    rewritten = with_other_steps_rewritten(early)
    return subject.unchanged(
        checked_logits(subject.fitted, early), checked_logits(subject.fitted, rewritten), "later notes"
    )


def ignores_padding(subject: Subject) -> str:
    """An example must get the same risk alone, where it needs no padding, as among longer ones."""
    test = subject.irregular.test
    by_size = np.lexsort([test.steps.characters[test.last], test.stop - test.start])
    rows = by_size[np.linspace(0, len(test) - 1, 12).astype(int)]
    alone = np.concatenate([checked_logits(subject.fitted, test.take(row)) for row in rows[:, None]])
    return subject.unchanged(subject.logits[rows], alone, "padding or the rest of the batch")


def ignores_the_rest_of_the_batch(subject: Subject) -> str:
    test = subject.irregular.test
    rows = np.random.default_rng(0).integers(len(test), size=len(test) // 3)
    return subject.unchanged(
        subject.logits[rows], checked_logits(subject.fitted, test.take(rows)), "the rest of the batch"
    )


def repeats_with_the_same_seed(subject: Subject) -> str | None:
    if subject.context.device != "cpu":
        return None
    seeded = subject.model_class.card.seeded
    again = subject.fit(subject.irregular, subject.context.seed + (not seeded))
    require(
        np.array_equal(subject.logits, checked_logits(again, subject.irregular.test)),
        "A second fit with the same seed predicts otherwise. Draw every random number from `context.seed`."
        if seeded
        else "Its card says seeded=False, but a fit with another seed predicts otherwise.",
    )
    return "identical"


def reads_label_weights(subject: Subject) -> str | None:
    """An unknown label changes nothing, and heavier positives move the risk."""
    if not subject.model_class.card.weighted:
        return None
    data = subject.data(WEIGHTED)

    def logits(positive_weight: float, flip: bool) -> Floats:
        def weighted(examples: Examples) -> Examples:
            unknown = np.random.default_rng(0).random(examples.y.shape) < 0.3
            weights = np.where(examples.y, positive_weight, 1 / positive_weight) * ~unknown
            return replace(examples, labels=examples.y ^ (unknown & flip), label_weights=weights.astype(np.float32))

        return checked_logits(
            subject.fit(replace(data, train=weighted(data.train), valid=weighted(data.valid))), data.test
        )

    light, heavy = logits(0.5, flip=False), logits(2, flip=False)
    moved = expit(heavy) - expit(light)
    require(np.abs(moved).max() > BF16_TOLERANCE, "No risk moved as positives gained weight. Use `train.weights()`.")
    change = subject.unchanged(heavy, logits(2, flip=True), "the values of unknown labels")
    return f"{change} with unknown labels; heavier positives move the risk by {moved.mean():+.2f}"


def cross_fits_honestly(subject: Subject) -> str | None:
    """Its logits of the examples that it learned from must show nothing that it only memorised."""
    if not subject.model_class.card.cross_fits:
        return None
    test = subject.irregular.test  # the largest split
    logits = subject.fit(replace(subject.irregular, train=test, valid=test.take(np.arange(0)))).cross_fitted
    require(
        np.asarray(logits).shape == test.y.shape, "`fit` must set `cross_fitted` to logits of shape [examples, labels]."
    )
    auroc = _auroc(test, np.asarray(logits), INDEPENDENT)
    require(
        auroc <= 0.5 + CHANCE_WITHIN, f"`cross_fitted` has an AUROC of {auroc:.3f} on labels that nothing predicts."
    )
    return f"AUROC {auroc:.3f} on independent labels"


def _is_pickle(file: Path) -> bool:
    if is_zipfile(file):
        with ZipFile(file) as archive:
            return any(name.endswith(".pkl") for name in archive.namelist())
    content = file.read_bytes()
    return content[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05") and content.endswith(b".")


def survives_save_and_load(subject: Subject) -> str:
    test, loaded = subject.irregular.test, subject.new(subject.context.seed + 1)
    with TemporaryDirectory(dir=subject.cache.root) as name:
        subject.fitted.save(Path(name))
        for file in Path(name).rglob("*"):
            require(not (file.is_file() and _is_pickle(file)), f"{file.name} is a pickle. Save safetensors or JSON.")
        loaded.load(Path(name), test.unlabelled())
        return subject.unchanged(subject.logits, checked_logits(loaded, test), "`save` and `load`")


def handles_any_shape_of_data(subject: Subject) -> str:
    data = subject.data(ONE_STEP)
    checked_logits(subject.fit(data), data.test)
    test = subject.irregular.test
    empty = (test.stop - test.start == 1) & (test.steps.characters[test.last] == 0)
    checked_logits(subject.fitted, test.take(np.flatnonzero(empty)))
    return "one label and four, one step and seven, empty text, unknown words"


def explains_and_clusters_each_example(subject: Subject) -> str | None:
    few = subject.irregular.test.take(np.arange(8)).unlabelled()
    explanations, clusters = subject.fitted.explain(few, 1), subject.fitted.clusters(few)
    if explanations is not None:
        steps = [(count, count) for count in few.stop - few.start]
        require([(len(one.steps), len(one.terms)) for one in explanations] == steps, "`explain` must cover each step.")
        require(all(np.isfinite(one.steps).all() for one in explanations), "`explain` gave a NaN or infinite weight.")
        named = set(few.structured_columns) if "structured" in few.inputs else set()
        require(
            all(named >= set(one.structured) for one in explanations), "`explain` named a column that is not there."
        )
    if clusters is not None:
        require(len(clusters.assignment) == len(clusters.embedding) == len(few), "`clusters` must cover each example.")
        require(np.isin(clusters.assignment, range(clusters.count)).all(), "A cluster's number is out of range.")
    given = [name for name, value in (("explanations", explanations), ("clusters", clusters)) if value is not None]
    return " and ".join(given) or None


CHECKS: tuple[Callable[[Subject], str | None], ...] = (
    learns_a_word_in_the_last_note,
    learns_a_word_in_the_first_note,
    learns_the_last_value_of_a_measurement,
    scores_at_chance_on_independent_labels,
    ignores_later_notes,
    ignores_padding,
    ignores_the_rest_of_the_batch,
    repeats_with_the_same_seed,
    reads_label_weights,
    cross_fits_honestly,
    survives_save_and_load,
    handles_any_shape_of_data,
    works_without_its_optional_inputs,
    explains_and_clusters_each_example,
)
