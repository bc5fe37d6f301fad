"""What a board's names mean: its task, protocol, profile, measures, models and ablations."""

import re
from collections.abc import Iterable
from functools import cache

from bench.core.model import ModelCard
from bench.core.registry import ENSEMBLE, MODELS, TASKS
from bench.core.results import BoardMetadata, Row
from bench.report import text
from bench.report.document import Block, Table
from bench.report.metric_names import METRICS
from bench.report.summary import Summary

NAMED_LABELS = 4
PROTOCOLS = {
    "strict": "risks are calibrated, and thresholds chosen, on patients who are not in the test set",
    "paper": "the cohort follows its paper and alerts start at a risk of 0.5, to compare with published tables",
}
PROFILES = {
    "quick": "small networks and little tuning, which understates the neural models",
    "full": "networks of their papers' sizes",
    "as-given": "the risks are judged as they were given",
}
ENCODER_MODES = {
    "frozen": "used as it was published, without training",
    "staged": "fine-tuned once on the training split, then shared by all models, trials and seeds",
    "end-to-end": "trained within each model",
}
MEANINGS = {
    "mcc": "Matthews correlation coefficient: how well alerts agree with outcomes. 0 is chance and 1 is perfect.",
    "auroc": "Area under the ROC curve: how often a case has a higher risk than a non-case. 0.5 is chance.",
    "auprc": "Area under the precision-recall curve. Chance is the share of examples that are cases.",
    "accuracy": "The share of examples with the right yes or no. It is high for any model if cases are rare.",
    "sensitivity": "The share of cases that raise an alert, also called recall.",
    "specificity": "The share of non-cases that raise no alert.",
    "precision": "The share of alerts that are right, also called positive predictive value.",
    "f1": "The harmonic mean of precision and sensitivity.",
    "brier": "The mean squared difference between risk and outcome. Lower is better.",
    "ece": "Expected calibration error: the mean gap between predicted and observed rates. Lower is better.",
    "scaled_brier": "The share of the Brier score of one risk for everyone that the model removes. 0 is no gain.",
    "calibration_slope": "1 if the risks are right. Below 1 they are too extreme, and above 1 too timid.",
    "calibration_intercept": "0 if the risks are right on average. Below 0 they are too high.",
    "oe_ratio": "Observed over expected cases. Below 1 the risks are too high.",
    "net_benefit": "Right alerts for each example, less false ones weighted by the odds of the threshold.",
    "top1_accuracy": "How often the class of highest risk is the true one.",
    "micro_f1": "F1 of all labels' alerts together. A macro score is the mean of the labels' own scores.",
}
TERMS = {
    "Example": "One prediction: a patient at one time, with what was known by then.",
    "Alert": "A risk at or above the threshold.",
    "(… to …)": "A 95% interval, which allows for the patients who were tested and the seeds that were drawn.",
    "Seed": "One training of a model from a random start. Scores are means over seeds.",
    "Control": "A row that reads no word, and shows what a score is worth without the text.",
    "Fit (s)": "The seconds that one training took, without tuning or encoding the notes.",
}


@cache
def _built_in_models() -> dict[str, ModelCard]:
    return {name: entry.card for name, entry in MODELS.built_in().items()}


@cache
def _built_in_tasks() -> dict[str, str]:
    return {name: entry.card.summary for name, entry in TASKS.built_in().items()}


def question(metadata: BoardMetadata) -> str:
    """What the task asks, in words. A user's own labels speak for themselves."""
    own, names = metadata.task_summary or _built_in_tasks().get(metadata.task), metadata.label_names
    days = f"{metadata.horizon:g} days" if metadata.horizon else ""
    if not own or metadata.task == "custom":
        labels = ", ".join(names) if len(names) <= NAMED_LABELS else f"{len(names)} labels"
        own = f"{'Forecast' if metadata.forecast else 'Recognise'} {labels}"
    own = re.sub(r"(?<=within )[\d.]+ days", days, own) if days else own  # --horizon replaces the task's own
    return own if days in own else f"{own} (within {days})"


def explained(name: str, meanings: dict[str, str]) -> str:
    return f"{name}: {meanings[name]}" if name in meanings else name


def description(row: Row) -> str:
    """What a model is. It is empty for a user's own."""
    if not row.trained_here:
        return "Scores that were made elsewhere."
    if row.model == ENSEMBLE:
        return "A blend of the other rows, chosen on validation data."
    card = _built_in_models().get(row.family)
    return f"{card.summary.removesuffix('.')}." if card else ""


def ablation_change(row: Row, full: Row | None) -> str:
    """What an ablation removes or changes: in words or, for a user's own model, as the settings that differ."""
    if full and (card := _built_in_models().get(full.family)) and row.family in card.ablation_summaries:
        return card.ablation_summaries[row.family]
    if not (full and full.folds and row.folds):
        return ""
    before, after = full.folds[0].settings, row.folds[0].settings
    changed = [
        f"{name} is {value}, not {before.get(name)}" for name, value in after.items() if value != before.get(name)
    ]
    return "; ".join(changed)


def model_blocks(summary: Summary) -> list[Block]:
    rows = sorted((row for row in summary.rows if not row.row.ablation_of), key=lambda row: row.model)
    described = [[text.model_name(row), words] for row in rows if (words := description(row.row))]
    return [Table(["Model", "What it is"], described, words=2)]


def term_blocks(scores: Iterable[str]) -> list[Block]:
    """The meanings of these scores, and of the words that every board uses."""
    shown = {*scores, "net_benefit"}
    meanings = {METRICS[name].title: meaning for name, meaning in MEANINGS.items() if name in shown}
    return [Table(["Term", "Meaning"], [list(pair) for pair in (meanings | TERMS).items()], words=2)]
