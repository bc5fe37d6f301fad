"""What a board knows of the checklist's methods, by item."""

from bench.core.results import BoardMetadata
from bench.report import glossary, measures
from bench.report.document import Block, Command, Table
from bench.report.formatting import count
from bench.report.learning_curve import learning_blocks
from bench.report.metric_names import METRICS, READS
from bench.report.sections import unused_table
from bench.report.summary import RowSummary, Summary

BlocksByItem = dict[str, list[Block]]


def methods(summary: Summary) -> BlocksByItem:
    """What to say under each item. How a model was built is known only if this board's own run trained it."""
    metadata, best = summary.metadata, summary.row(summary.best)
    by_item = _data(summary) | _evaluation(summary)
    if best and best.row.trained_here:
        by_item |= _inputs(metadata, best)
        if not metadata.trained_on:
            by_item |= _development(summary, best)
    if metadata.trained_on:
        external = f"The model was trained, calibrated and given its thresholds on {metadata.trained_on}."
        by_item |= {"12a": [f"{external} All of this data served to evaluate it."], "16": [external]}
        by_item |= {"12f": ["The model was not updated."], "24": ["The model was not updated."]}
    return by_item


def _data(summary: Summary) -> BlocksByItem:
    metadata = summary.metadata
    kind = "Synthetic" if metadata.synthetic else "Real"
    rules = f"Records were removed by these rules, in order: {'; '.join(metadata.flow)}." * bool(metadata.flow)
    unknown = [[label.name, count(label.unknown)] for label in summary.labels if label.unknown != 0]
    return {
        "5a": [f"{kind} records, named {metadata.dataset} and read in the format {metadata.source_kind}."],
        "6b": [rules or "NoteRisk removed no record."],
        "7": [*metadata.remarks, unused_table(metadata)],
        "8a": [f"The task: {glossary.question(metadata)}. Its labels: {', '.join(metadata.label_names)}."],
        "10": [measures.sample_size_line(summary), *learning_blocks(summary)],
        "11": [
            "An unknown label has no weight in any score. Where follow-up is censored, known labels are weighted by "
            "the inverse of their probability of being known."
            if unknown
            else "Every scored example has a known label." * bool(summary.labels),
            Table(["Label", "Scored examples that are unknown or censored"], unknown),
        ],
        "18f": [f"The analysis is that of NoteRisk {metadata.version}:", Command(metadata.command)],
    }


def _evaluation(summary: Summary) -> BlocksByItem:
    metadata = summary.metadata
    columns = ", ".join(division.name for division in summary.subgroups)
    threshold = "Each fit has its own threshold: the one chosen on validation data, or 0.5 where none was chosen."
    if metadata.threshold:
        threshold = f"A risk of {metadata.threshold:g} or more raises an alert. This threshold was given by the user."
    return {
        "12d": [f"Whole groups of {metadata.split_by} were held out, and each is scored." * bool(metadata.split_by)],
        "12e": [
            f"Models are ranked by {METRICS[metadata.rank_by].name}. Discrimination is measured by AUROC and AUPRC; "
            "calibration by its slope, intercept and O:E, the Brier score and a smooth curve; and utility by net "
            "benefit. The 95% intervals come from resampling patients, widened for differences between seeds and for "
            "few cases. They take the fitted models as given. Models are compared by paired differences, with "
            "intervals that allow for multiple comparisons with the best."
        ],
        "12g": ["The risks were made elsewhere." if _made_elsewhere(summary) else "By NoteRisk; see items 18f and 22."],
        "14": [f"Discrimination, calibration and error rates are given by {columns} (item 23a)." * bool(columns)],
        "15": [f"The model gives a risk for each label. {threshold}"],
    }


def _made_elsewhere(summary: Summary) -> bool:
    best = summary.row(summary.best)
    return bool(best and not best.row.trained_here)


def _inputs(metadata: BoardMetadata, best: RowSummary) -> BlocksByItem:
    row, mode = best.row, glossary.explained(metadata.encoder_mode, glossary.ENCODER_MODES)
    notes = row.reads != "structured"
    timing = "Where records have times, a prediction reads only what was known by then, unless item 7 says otherwise."
    return {
        "9a": [f"The model reads {READS[row.reads]}." if row.reads else ""],
        "9b": [timing],
        "12b": [
            f"{row.model}: {described}" if (described := glossary.description(row)) else "",
            f"Models that read concepts take them from: {metadata.terminology}." * bool(metadata.terminology and notes),
            f"Models that read a text encoder use {metadata.encoder}, {mode}." * bool(metadata.encoder and notes),
        ],
    }


def _development(summary: Summary, best: RowSummary) -> BlocksByItem:
    metadata, strict = summary.metadata, summary.metadata.protocol == "strict"
    division = "The data was divided once into training, validation and test sets, as item 7 may further describe."
    if metadata.folds > 1:
        division = (
            f"Each patient was tested in one of {metadata.folds} folds, and every choice was made inside its fold."
        )
    tuning = "No setting was tuned."
    if metadata.trials > 1:
        tuning = (
            f"Every model with settings to tune had {metadata.trials} trials, judged by validation MCC. Its default "
            "stayed unless a trial clearly beat it."
        )
    chosen_on = "the validation set, on which it was also tuned" if metadata.split == "valid" else "the test set"
    calibration = "a temperature and an intercept" if strict else "a temperature"
    weights = "Under the protocol paper, the hospital-acquired tasks weigh the two classes alike in the loss."
    return {
        "12a": [division],
        "12c": [
            f"{tuning} Each model was trained with {metadata.seeds} seed{'s' * (metadata.seeds > 1)}. The profile is "
            f"{glossary.explained(metadata.profile, glossary.PROFILES)}.",
            f"{best.model} is reported because it leads the models among {len(summary.ranked)} rows on {chosen_on}, "
            "so its own scores may be a little optimistic." * (len(summary.ranked) > 1),
            *best.remarks,
        ],
        "12f": [f"Each fit was recalibrated with {calibration}, on examples held out from its training."],
        "13": [
            f"NoteRisk resampled no class{', and weighed none above the other.' if strict else f'. {weights}'} Risks "
            "were then recalibrated (item 12f).",
        ],
        "16": [f"Both come from {metadata.dataset}."],
        "24": ["The scores of item 23a are those after recalibration."],
    }
