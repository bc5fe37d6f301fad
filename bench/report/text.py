"""What a board says in words, on the console and on its page alike."""

from collections.abc import Sequence

from bench.core.results import MIN_CASES, BoardMetadata
from bench.report.details import Score
from bench.report.formatting import WITHHELD, score, with_interval
from bench.report.metric_names import METRICS
from bench.report.summary import RowSummary, Summary

SPLITS = {"train": "training", "valid": "validation", "test": "test"}
SYNTHETIC = "Synthetic data: these scores say nothing about hospitals."
CONTROLS = {
    "prevalence": "It gives every patient the same risk, so no model here scores better than a guess.",
    "timing-only": "It reads when notes were written and how long they are, but no word. So timing and length carry "
    "the label, and a model's score here is no evidence that it learned from the text.",
}
"""What it means when each control ranks first."""
OTHER_CONTROL = "It reads no word, so no score here is evidence that a model learned from the text."


def title(metadata: BoardMetadata) -> str:
    kind = "synthetic data" if metadata.synthetic else "real data"
    details = [metadata.protocol, metadata.profile, metadata.variant, kind]
    if metadata.split != "test":
        details.append("validation scores")
    return f"{metadata.task} on {metadata.dataset} ({', '.join(filter(None, details))})"


def model_name(row: RowSummary) -> str:
    kind = "control" if row.row.control else "" if row.row.trained_here else "not trained here"
    return f"{row.model} ({kind})" if kind else row.model


def absence(row: RowSummary) -> str:
    """What stands in place of a row's scores when it has none."""
    return WITHHELD if row.row.status == "ok" else row.row.status


def mark(summary: Summary, row: RowSummary) -> str:
    """`=` for a row that could be the best, unless it is the only row."""
    return "=" if row.tied and len(summary.ranked) > 1 else ""


def scope(summary: Summary, labels: int | None = None) -> str:
    """Says that a score is over fewer labels than the task has. It follows the score, wherever that appears."""
    scored, total = summary.scored_labels if labels is None else labels, len(summary.metadata.label_names)
    return f" over {scored} of {total} labels" if 0 < scored < total else ""


def reasons(rows: Sequence[RowSummary]) -> list[str]:
    return [f"{row.model} {row.row.status}: {row.row.reason}" for row in rows if row.row.status != "ok"]


def verdict_line(summary: Summary) -> str:
    """What `=` means, or why there is none."""
    if not summary.ranked:
        return ""
    if not summary.enough:
        most = max(label.cases or 0 for label in summary.labels)
        has = f"only {most} patient{'s' * (most != 1)} in the rarer class"
        return (
            f"Too few cases for an interval or a verdict: the {SPLITS[summary.metadata.split]} set has {has}"
            f"{' of any label' * (len(summary.labels) > 1)}, and {MIN_CASES} are needed. The order may be chance."
        )
    if len(summary.ranked) == 1:
        return ""
    return (
        f"= marks each row that could be the best: the interval of its difference from the leader in "
        f"{METRICS[summary.metadata.rank_by].name} holds 0. That interval allows for every row that might have led."
    )


def headline(summary: Summary) -> str:
    """How far the best model is from the controls and, on synthetic data, from the best possible score."""
    best, name = summary.row(summary.best), summary.metadata.rank_by
    if best is None or best.rank is None or not summary.enough:
        return ""
    controls = [row for row in summary.ranked if row.row.control and not best.row.control]
    differences = {row.model: summary.difference(best, row) for row in sorted(controls, key=lambda row: row.model)}
    if (possible := summary.best_possible) and name in possible.gap:
        differences[f"the best possible score of {score(possible.scores[name].mean)}"] = possible.gap[name]
    gaps = [_gap(difference, other) for other, difference in differences.items() if difference]
    metric = METRICS[name].name
    article = "an" if metric.isupper() else "a"
    start = f"The best {'control' if best.row.control else 'model'}, {best.model}, has {article} {metric}"
    own = f"{start} of {score(best.mean(name))}{scope(summary)}."
    return f"{own} That is {'; '.join(gaps)}." if gaps else own


def control_line(summary: Summary) -> str:
    """What it means that a control ranks first, or could be the best."""
    controls = [row for row in summary.ranked if row.row.control]
    if len(controls) == len(summary.ranked) or not summary.enough:
        return ""
    if (leader := summary.ranked[0]).row.control:
        return f"The control {leader.model} ranks first. {CONTROLS.get(leader.model, OTHER_CONTROL)}"
    tied = [row.model for row in controls if row.tied]
    return f"No model is shown to beat {' or '.join(tied)}, which read{'s' * (len(tied) == 1)} no word." if tied else ""


def _gap(difference: Score, other: str) -> str:
    below = (difference.mean or 0) < 0
    return f"{with_interval(-difference if below else difference)} {'below' if below else 'above'} {other}"


def gain_line(summary: Summary) -> str:
    """What the notes add to structured data."""
    gain = summary.gain
    if gain is None or gain.difference.mean is None:
        return ""
    models, baselines = (" or ".join(dict.fromkeys(names)) for names in (gain.models, gain.baselines))
    change = f"{with_interval(gain.difference, '+')} in AUROC{scope(summary)}"
    against = f"{score(gain.baseline_auroc.mean)} for {baselines}"
    if not gain.combined:
        return (
            f"The notes alone differ from the structured data by {change}: {score(gain.auroc.mean)} for {models}, "
            f"against {against}. To learn what they add to it, run a model that reads both, such as combined."
        )
    if gain.difference.low == gain.difference.high == 0:
        return (
            f"No gain from the notes is shown: {models} ranks patients as the structured data alone does, with an "
            f"AUROC of {against}. More patients could still show a small gain."
        )
    verdict = {None: "too few cases for a verdict", True: "no gain is shown"}.get(gain.difference.holds_zero)
    verdict = verdict or ("a gain beyond chance" if gain.difference.mean > 0 else "a loss beyond chance")
    together = f"{score(gain.auroc.mean)} for {models}"
    return f"The notes add {change} to the structured data, from {against} to {together}: {verdict}."


def undefined_line(summary: Summary) -> str:
    names = [label.name for label in summary.labels if not label.defined]
    if not names:
        return ""
    effect = "MCC, AUROC and AUPRC are undefined"
    if len(names) < len(summary.labels):
        effect += " and no macro average includes it" if len(names) == 1 else " and no macro average includes them"
    where = "Each fold" if summary.metadata.folds > 1 else f"The {SPLITS[summary.metadata.split]} set"
    return f"{where} has only one class of {', '.join(names)}, so {effect}."


def withholding_line(summary: Summary) -> str:
    if not summary.metadata.protected:
        return ""
    rule = (
        "Groups and confusion-matrix cells with 1 to 10 patients in a class are withheld, with the figures that would "
        "reveal them."
    )
    if not summary.labels:
        return f"{rule} The scored split is such a group, so every score is withheld."
    if names := summary.withheld_labels:
        return f"{rule} Withheld, and left out of every average and of the ranking: {', '.join(names)}."
    return rule


def size_line(summary: Summary) -> str:
    metadata = summary.metadata
    if summary.examples is None:
        return ""
    size = f"{summary.examples:,} {SPLITS[metadata.split]} examples of {summary.people:,} patients"
    size += f" in {metadata.folds} folds" * (metadata.folds > 1)
    averages = f"Macro averages{scope(summary) or f' over {len(summary.labels)} labels'} and means"
    if len(metadata.label_names) == 1:
        label, averages = summary.labels[0], "Means"
        size += f"; {label.positives:,} are positive"
        size += f" and {label.unknown:,} unknown or censored" if label.unknown else ""
    threshold = f" Alerts are at a risk of {metadata.threshold:g} or more." if metadata.threshold else ""
    return f"{size}. {averages} over seeds{', with 95% intervals' * summary.enough}.{threshold}"
