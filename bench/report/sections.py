"""The sections of one board's page, from its public summary."""

from collections.abc import Collection

from bench.core.results import BoardMetadata
from bench.report import breakdowns, measures, text
from bench.report.document import Block, Command, Figure, Section, Table, amount, count, score
from bench.report.metric_names import BINARY, COSTS, FIGURES, MAIN, METRICS
from bench.report.published_results import MIMIC_III, beside_cantrip
from bench.report.ranking_tables import ablation_table, ranking_table
from bench.report.summary import Summary
from bench.report.variants import variant_blocks

SAW_MIMIC = ("clinicalbert", "dischargesummarybert")
"""Encoders pre-trained on MIMIC-III's notes, by their names' letters."""


def board_sections(summary: Summary, figures: Collection[str]) -> list[Section]:
    """The first section has no title. Blocks and sections with nothing in them are left out."""
    alerts = measures.alert_blocks(summary)
    sections: dict[str, list[Block]] = {
        "": _overview(summary),
        "Ranking": _ranking(summary),
        "What the notes add": [text.gain_line(summary), *measures.gain_blocks(summary)],
        "Beside the published results": beside_cantrip(summary),
        "Alerts": [measures.ALERTS_GUIDE, *alerts] if alerts else [],
        "Calibration": measures.calibration_blocks(summary),
        "Labels": breakdowns.label_blocks(summary),
        "Language models": variant_blocks(summary),
        "Ablations": _ablations(summary),
        "Held-out groups": breakdowns.held_out_blocks(summary),
        "Subsets": breakdowns.subset_blocks(summary),
        "Subgroups": breakdowns.subgroup_blocks(summary),
        "Cohort": _flow(summary.metadata),
        "Table 1": [*measures.table_one_blocks(summary), measures.sample_size_line(summary)],
        "Clustering": breakdowns.cluster_blocks(summary),
        "Cost": _cost(summary),
        "Figures": [Figure(name) for name in FIGURES if name in figures],
    }
    kept = {title: [block for block in blocks if getattr(block, "rows", block)] for title, blocks in sections.items()}
    return [Section(title, blocks) for title, blocks in kept.items() if blocks]


def _overview(summary: Summary) -> list[Block]:
    metadata = summary.metadata
    kind = "a forecast" if metadata.forecast else "recognition, not forecast"
    facts = {
        "Data": f"{metadata.dataset}: {'synthetic' if metadata.synthetic else 'real'}, read as {metadata.source_kind}",
        "Task": f"{metadata.task}: {kind}" + (f" of {metadata.horizon:g} days" if metadata.horizon else ""),
        "Labels": ", ".join(metadata.label_names),
        "Protocol": metadata.protocol,
        "Profile": f"{metadata.profile}: {metadata.trials} trials, {metadata.seeds} seeds",
        "Encoder": _encoder(metadata),
        "Terminology": metadata.terminology,
        "Hardware": metadata.hardware,
        "Version": metadata.version,
    }
    optimistic = (
        "These are scores of the validation set, on which settings and thresholds were chosen, so they are optimistic."
    )
    return [
        text.SYNTHETIC if metadata.synthetic else "",
        optimistic if metadata.split == "valid" else "",
        text.headline(summary),
        text.gain_line(summary),
        _contamination(metadata),
        _withheld(summary),
        Table(["Setting", "Value"], [[name, value] for name, value in facts.items() if value], words=2),
        *metadata.remarks,
        Command(metadata.command),
    ]


def _encoder(metadata: BoardMetadata) -> str:
    if not metadata.encoder:
        return ""
    shared = ": fine-tuned once on the training split, then shared by all models, trials and seeds"
    return f"{metadata.encoder}, {metadata.encoder_mode}{shared if metadata.encoder_mode == 'staged' else ''}"


def _contamination(metadata: BoardMetadata) -> str:
    letters = "".join(filter(str.isalpha, metadata.encoder.lower()))
    mimic = metadata.source_kind in (*MIMIC_III, "mimic4") and not metadata.synthetic
    if not mimic or not any(name in letters for name in SAW_MIMIC):
        return ""
    overlap = "whose patients overlap MIMIC-IV's" if metadata.source_kind == "mimic4" else "test patients included"
    return f"Clinical-BERT was pre-trained on MIMIC-III, {overlap}. Models that use it may score too high here."


def _withheld(summary: Summary) -> str:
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


def _flow(metadata: BoardMetadata) -> list[Block]:
    steps = {f"Removed: {rule}": size for rule, size in metadata.flow.items()} | {"Included": metadata.included}
    return [
        Table(
            ["Step", "Visits", "Patients"], [[step, count(n.visits), count(n.patients)] for step, n in steps.items()]
        ),
        Table(
            ["Rows of the source that were not used", "Rows"], [[c, count(n)] for c, n in metadata.unused_rows.items()]
        ),
    ]


def _ranking(summary: Summary) -> list[Block]:
    rows, first = [row for row in summary.rows if not row.row.ablation_of], summary.metadata.rank_by
    spreads = [f"{row.model} {score(sd)}" for row in summary.ranked if (sd := row.scores[first].sd)]
    return [
        text.size_line(summary),
        ranking_table(summary, rows, MAIN, BINARY),
        text.verdict_line(summary),
        f"The standard deviation of {METRICS[first].name} over seeds: {', '.join(spreads)}." if spreads else "",
        text.undefined_line(summary),
        *text.reasons(rows),
        *(f"{row.model}: {remark}" for row in rows if not row.row.trained_here for remark in row.remarks),
    ]


def _ablations(summary: Summary) -> list[Block]:
    if not (rows := [row for row in summary.rows if row.row.ablation_of]):
        return []
    return [
        "Paired differences from the full model, with 95% intervals that hold for all its ablations at once. The "
        "verdict is a tie where the first interval holds 0.",
        ablation_table(summary, rows),
        *text.reasons(rows),
    ]


def _cost(summary: Summary) -> list[Block]:
    rows = [row for row in summary.rows if row.row.trained_here]
    if not (costs := {row.model: vars(row.cost) for row in rows if row.cost}):
        return []
    names = [name for name in COSTS if any(cost[name] is not None for cost in costs.values())]
    remarks = sorted({remark for row in rows for remark in row.remarks})
    alone = " Fit alone is each model by itself, at one batch size and number of epochs." * ("alone_seconds" in names)
    return [
        f"Fit and predict are means for one seed{' of one fold' * (summary.metadata.folds > 1)}, and speeds are in "
        f"examples.{alone}",
        Table(
            ["Model", "Device", *(COSTS[name] for name in names)],
            [[model, cost["device"], *(amount(cost[name]) for name in names)] for model, cost in costs.items()],
            words=2,
        ),
        *(f"{', '.join(row.model for row in rows if remark in row.remarks)}: {remark}" for remark in remarks),
    ]
