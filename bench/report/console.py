"""What `run` prints for its user. It is private, so nothing is withheld."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tabulate import tabulate

from bench.report import alert_tables, breakdowns, measures, text
from bench.report.details import Score
from bench.report.document import Block, Table, number_and_interval, one_line
from bench.report.learning_curve import learning_line, learning_table
from bench.report.metric_names import COSTS, JOINT, MAIN, METRICS
from bench.report.ranking_tables import ablation_table, ranking_table
from bench.report.summary import RowSummary, Summary

MAX_GROUPS = 20
BOARD_FIELDS = (
    "dataset",
    "task",
    "protocol",
    "profile",
    "variant",
    "synthetic",
    "split",
    "folds",
    "rank_by",
    "threshold",
)
ROW_FIELDS = ("model", "status", "reason", "control", "ablation_of", "reads", "trained_here")


def json_rows(summary: Summary) -> list[dict[str, Any]]:
    """A flat object for each row, best first. All have the same keys, with null for what a row lacks."""
    shared = {name: getattr(summary.metadata, name) for name in BOARD_FIELDS} | {
        "examples": summary.examples,
        "patients": summary.people,
        "labels": len(summary.metadata.label_names),
        "labels_scored": summary.scored_labels,
    }
    return [shared | _flat(summary, row) for row in summary.rows]


def _flat(summary: Summary, row: RowSummary) -> dict[str, Any]:
    def parts(name: str, score: Score | None, *fields: str) -> dict[str, float | None]:
        values = vars(score or Score(None))
        return {name: values["mean"]} | {f"{name}_{field}": values[field] for field in fields}

    flat = {name: getattr(row.row, name) for name in ROW_FIELDS} | {
        "seeds": row.seeds,
        "rank": row.rank,
        "tied": row.tied,
    }
    flat |= parts("difference", summary.difference(row), "low", "high") | parts("gain", row.gain, "low", "high")
    for name in METRICS:
        flat |= parts(name, row.scores.get(name), *([] if name in JOINT else ["sd", "low", "high"]))
    flat |= {name: row.alerts and getattr(row.alerts, name) for name in ("alerts", "true_alerts", "missed")}
    flat |= parts("number_needed", row.alerts.number_needed if row.alerts else None, "low", "high")
    return flat | {name: row.cost and getattr(row.cost, name) for name in (*COSTS, "device")}


def ranking_text(summary: Summary) -> str:
    scored = [row for row in summary.rows if row.scores]
    ranking = ranking_table(summary, [row for row in scored if not row.row.ablation_of], [], [*MAIN, "auprc", "f1"])
    notes = [
        *text.reasons(summary.rows),
        text.headline(summary),
        text.control_line(summary),
        text.gain_line(summary),
        text.undefined_line(summary),
        text.verdict_line(summary),
        measures.calibration_line(summary),
        measures.sample_size_line(summary),
        learning_line(summary),
        text.SYNTHETIC if summary.metadata.synthetic else "",
    ]
    parts: list[Sequence[Block]] = [
        [text.title(summary.metadata), text.size_line(summary)],
        [ranking],
        [ablation_table(summary, [row for row in scored if row.row.ablation_of])],
        measures.gain_blocks(summary),
        [learning_table(summary, "auroc")],
        _held_out(summary),
        _alerts(summary),
        notes,
    ]
    return "\n\n".join(filter(None, ("\n".join(filter(None, map(_plain, blocks))) for blocks in parts)))


def _held_out(summary: Summary) -> list[Block]:
    for division in summary.subgroups:
        if division.name == summary.metadata.split_by:
            largest = sorted(division.groups, key=lambda group: -group.examples)[:MAX_GROUPS]
            which = f"the {MAX_GROUPS} largest of {len(division.groups)}" if division.groups[MAX_GROUPS:] else "the"
            table = breakdowns.group_table(summary, {group.name: group for group in largest}, (*MAIN, "oe_ratio"))
            return [f"{summary.best} in {which} held-out groups of {division.name}:", table]
    return []


def _alerts(summary: Summary) -> list[Block]:
    """The table of alerts, if the board has one label. Its intervals would not fit a terminal, and are left out."""
    blocks = alert_tables.alert_blocks(summary) if len(summary.labels) == 1 and summary.enough else []
    return [
        replace(block, rows=[[number_and_interval(cell)[0] for cell in row] for row in block.rows])
        if isinstance(block, Table)
        else block
        for block in blocks
    ]


def _plain(block: Block) -> str:
    if not isinstance(block, Table):
        return one_line(str(block))
    cells = [[one_line(cell) for cell in row] for row in block.rows]
    return str(tabulate(cells, block.columns, disable_numparse=True, colalign=block.alignment)) if cells else ""
