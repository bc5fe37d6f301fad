"""The sections of one board's page, from its public summary."""

from collections.abc import Collection

from bench.core.results import BoardMetadata
from bench.report import alert_tables, breakdowns, glossary, measures, table_one, text
from bench.report.document import Block, Command, Figure, Notice, Section, Table, Tool, sections_of
from bench.report.formatting import amount, count, score
from bench.report.learning_curve import learning_blocks
from bench.report.metric_names import BINARY, COSTS, MAIN, METRICS
from bench.report.published_results import MIMIC_III, beside_cantrip
from bench.report.ranking_tables import ablation_table, other_scores_table, ranking_table
from bench.report.summary import Summary
from bench.report.variants import variant_blocks

SAW_MIMIC = ("clinicalbert", "dischargesummarybert")
"""Encoders pre-trained on MIMIC-III's notes, by their names' letters."""
IN_RANKING = ("precision", "sensitivity")
COMPARE_GUIDE = (
    "Differences are paired, on the same patients. Their 95% intervals are the ranking's own, and allow for picking "
    "among all of its rows."
)
SLIDER_GUIDE = (
    "Choose the risk from which an alert is raised. A lower one finds more cases and raises more false alerts."
)
SLIDER_WITHHOLDS = " The slider skips any threshold whose counts would differ from another's by 1 to 10 patients."


def board_sections(summary: Summary, figures: Collection[str], tools: Collection[str] = ()) -> list[Section]:
    """With these figures and tools. The first section has no title."""

    def drawn(*names: str) -> list[Block]:
        return [Figure(name) for name in names if name in figures]

    def tool(name: str, guide: str) -> list[Block]:
        return [guide, Tool(name)] if name in tools else []

    alerts, metadata, best = alert_tables.alert_blocks(summary), summary.metadata, summary.row(summary.best)
    slider = tool("slider", SLIDER_GUIDE + SLIDER_WITHHOLDS * metadata.protected)
    return sections_of(
        {
            "": _findings(summary),
            "Ranking": [*ranking_blocks(summary), *drawn("ranking")],
            "What the notes add": [text.gain_line(summary), *measures.gain_blocks(summary)],
            "Compare two models": tool("compare", COMPARE_GUIDE),
            "Alerts": [*slider, *alerts, alert_tables.ALERTS_GUIDE if alerts else ""],
            "Other scores": _other_scores(summary),
            "Beside the published results": beside_cantrip(summary),
            "Calibration": measures.calibration_blocks(summary),
            "Curves": _curves(summary, drawn("curves", "roc", "risks")),
            "Labels": breakdowns.label_blocks(summary),
            "Language models": variant_blocks(summary),
            "Ablations": _ablations(summary),
            "Held-out groups": breakdowns.held_out_blocks(summary),
            "Subsets": breakdowns.subset_blocks(summary),
            "Subgroups": breakdowns.subgroup_blocks(summary),
            "Cohort": [flow_table(metadata), unused_table(metadata)],
            "Table 1": [*table_one.table_one_blocks(summary), measures.sample_size_line(summary)],
            "Learning curve": [*learning_blocks(summary), *drawn("learning")],
            "Clustering": [*breakdowns.cluster_blocks(summary), *drawn("transitions")],
            "Training": drawn("epochs"),
            "Cost": [*_cost(summary), *drawn("cost")],
            "Setting": _setting(metadata),
            "Models": glossary.model_blocks(summary),
            "Terms": glossary.term_blocks(best.scores if best else ()),
        }
    )


def _findings(summary: Summary) -> list[Block]:
    metadata = summary.metadata
    optimistic = (
        "These are scores of the validation set, on which settings and thresholds were chosen, so they are optimistic."
    )
    notices = [
        text.SYNTHETIC * metadata.synthetic,
        optimistic * (metadata.split == "valid"),
        text.control_line(summary),
        contamination(metadata),
    ]
    protocol = f"The protocol is {glossary.explained(metadata.protocol, glossary.PROTOCOLS)}."
    protocol *= any(row.row.trained_here for row in summary.rows)
    return [
        f"{text.title(metadata)}. {protocol}".strip(),
        *(Notice(words) for words in notices if words),
        text.headline(summary),
        alert_tables.alerts_line(summary),
        text.gain_line(summary),
        *metadata.remarks,
        text.withholding_line(summary),
    ]


def _setting(metadata: BoardMetadata) -> list[Block]:
    kind = "a forecast" if metadata.forecast else "recognition of what is already so, not a forecast"
    mode = glossary.explained(metadata.encoder_mode, glossary.ENCODER_MODES)
    fields = {
        "Data": f"{metadata.dataset}: {'synthetic' if metadata.synthetic else 'real'}, read as {metadata.source_kind}",
        "Task": f"{metadata.task}: {kind}" + (f" of {metadata.horizon:g} days" if metadata.horizon else ""),
        "Labels": ", ".join(metadata.label_names),
        "Protocol": metadata.protocol,
        "Profile": glossary.explained(metadata.profile, glossary.PROFILES),
        "Training": f"{metadata.trials} tuning trials, {metadata.seeds} seeds",
        "Encoder": metadata.encoder and f"{metadata.encoder}, {mode}",
        "Terminology": metadata.terminology,
        "Hardware": metadata.hardware,
        "Version": metadata.version,
    }
    rows = [[name, value] for name, value in fields.items() if value]
    return [Table(["Setting", "Value"], rows, words=2), Command(metadata.command)]


def _curves(summary: Summary, figures: list[Block]) -> list[Block]:
    if not figures:
        return []
    guide = "Dots and legends carry the tables' own numbers."
    guide += " The curves pool the folds, while AUROC is taken within them." * (summary.metadata.folds > 1)
    guide += " They pass only through the thresholds that are not withheld." * summary.metadata.protected
    return [guide, *figures]


def contamination(metadata: BoardMetadata) -> str:
    letters = "".join(filter(str.isalpha, metadata.encoder.lower()))
    mimic = metadata.source_kind in (*MIMIC_III, "mimic4") and not metadata.synthetic
    if not mimic or not any(name in letters for name in SAW_MIMIC):
        return ""
    overlap = "whose patients overlap MIMIC-IV's" if metadata.source_kind == "mimic4" else "test patients included"
    return f"Clinical-BERT was pre-trained on MIMIC-III, {overlap}. Models that use it may score too high here."


def flow_table(metadata: BoardMetadata) -> Table:
    steps = {f"Removed: {rule}": size for rule, size in metadata.flow.items()} | {"Included": metadata.included}
    rows = [[step, count(size.visits), count(size.patients)] for step, size in steps.items()]
    return Table(["Step", "Visits", "Patients"], rows)


def unused_table(metadata: BoardMetadata) -> Table:
    rows = [[cause, count(rows)] for cause, rows in metadata.unused_rows.items()]
    return Table(["Rows of the source that were not used", "Rows"], rows)


def ranking_blocks(summary: Summary) -> list[Block]:
    rows = [row for row in summary.rows if not row.row.ablation_of]
    return [
        text.size_line(summary),
        ranking_table(summary, rows, MAIN, IN_RANKING),
        text.verdict_line(summary),
        "Precision is the share of a model's alerts that are right, and sensitivity the share of cases that they find."
        * bool(summary.ranked),
        text.undefined_line(summary),
        *text.reasons(rows),
        *(f"{row.model}: {remark}" for row in rows if not row.row.trained_here for remark in row.remarks),
    ]


def _other_scores(summary: Summary) -> list[Block]:
    first = summary.metadata.rank_by
    spreads = [f"{row.model} {score(sd)}" for row in summary.ranked if (sd := row.scores[first].sd)]
    return [
        other_scores_table(summary, [name for name in BINARY if name not in (*MAIN, *IN_RANKING, first)]),
        f"The standard deviation of {METRICS[first].name} over seeds: {', '.join(spreads)}." if spreads else "",
    ]


def _ablations(summary: Summary) -> list[Block]:
    if not (rows := [row for row in summary.rows if row.row.ablation_of]):
        return []
    models = {row.model: row.row for row in summary.rows}
    changes = {row.model: glossary.ablation_change(row.row, models.get(row.row.ablation_of or "")) for row in rows}
    return [
        "An ablation is a model with one part removed or changed. These are paired differences from the full model, "
        "with 95% intervals that hold for all its ablations at once. The verdict is a tie where the first holds 0.",
        ablation_table(summary, rows),
        Table(["Ablation", "What differs"], [list(pair) for pair in sorted(changes.items()) if pair[1]], words=2),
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
