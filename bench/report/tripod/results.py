"""What a board knows of the checklist's results, by item."""

from bench.report import alert_tables, breakdowns, measures, table_one, text
from bench.report.document import Block, Table
from bench.report.formatting import count, with_interval
from bench.report.metric_names import METRICS
from bench.report.sections import contamination, flow_table, ranking_blocks
from bench.report.summary import RowSummary, Summary
from bench.report.tripod.methods import BlocksByItem


def results(summary: Summary) -> BlocksByItem:
    metadata, best = summary.metadata, summary.row(summary.best)
    compared = len(summary.table_one) > 1
    return {
        "20a": [flow_table(metadata)],
        "20b": table_one.table_one_blocks(summary),
        "20c": ["The table of item 20b has the splits side by side." * compared],
        "21": [text.size_line(summary), _events(summary)],
        "22": _specification(best) if best and best.row.trained_here else [],
        "23a": _performance(summary, best) if best else [],
        "23b": breakdowns.held_out_blocks(summary),
        "25": [text.headline(summary), text.gain_line(summary), text.control_line(summary)],
        "26": [contamination(metadata), measures.sample_size_line(summary), text.undefined_line(summary)],
    }


def _events(summary: Summary) -> Table:
    splits = summary.table_one
    rows = [
        ["Patients", *(count(split.people) for split in splits)],
        ["Examples", *(count(split.total.examples) for split in splits)],
        *(
            [f"Positive for {label.name}", *(count(split.total.positives[at]) for split in splits)]
            for at, label in enumerate(summary.labels)
        ),
    ]
    return Table(["", *table_one.split_names(summary)], rows if splits else [])


def _specification(best: RowSummary) -> list[Block]:
    folds = [fold.settings for fold in best.row.folds]
    names = dict.fromkeys(name for settings in folds for name in settings)
    columns = [f"Fold {fold}" for fold in range(len(folds))] if len(folds) > 1 else ["Value"]

    def shown(value: object) -> str:
        return f"{value:.3g}" if isinstance(value, float) else str(value)

    return [
        f"NoteRisk's command export writes {best.model} as a folder with which others can make predictions.",
        Table(["Setting", *columns], [[name, *(shown(own.get(name, "")) for own in folds)] for name in names]),
    ]


def _performance(summary: Summary, best: RowSummary) -> list[Block]:
    scores = [
        [metric.title, with_interval(best.scores[name])] for name, metric in METRICS.items() if name in best.scores
    ]
    return [
        Table(["Measure", best.model + text.scope(summary)], scores),
        alert_tables.alerts_line(summary),
        *alert_tables.alert_blocks(summary),
        *breakdowns.subgroup_blocks(summary)[:2],
        *ranking_blocks(summary),
        "The board has the calibration curve, the decision curve and the risks by outcome." * bool(summary.curves),
    ]
