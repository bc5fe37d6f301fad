"""What `run` prints for its user. It is private, so nothing is withheld."""

from tabulate import tabulate

from bench.report import sentences
from bench.report.document import Table, amount, one_line, score, with_interval
from bench.report.names import BINARY, COSTS, JOINT, Json


def json_rows(summary: Json) -> list[Json]:
    """A flat object for each row, best first. All have the same keys, with null for what a row lacks."""
    shared = {
        key: summary["head"][key] for key in ("dataset", "task", "protocol", "profile", "variant", "synthetic", "split")
    }
    own = ("model", "status", "reason", "seeds", "control", "ablation_of", "rank", "tied")
    return [shared | {key: row[key] for key in own} | _flat(row) for row in summary["rows"]]


def _flat(row: Json) -> Json:
    scores, cost = row["scores"] or {}, row["cost"] or {}
    parts = {"": "mean", "_sd": "sd", "_low": "low", "_high": "high"}
    flat = {name + suffix: scores.get(name, {}).get(part) for name in BINARY for suffix, part in parts.items()}
    flat |= {name: scores.get(name, {}).get("mean") for name in JOINT}
    return flat | {name: cost.get(name) for name in (*COSTS, "device")}


def ranking_text(summary: Json) -> str:
    rows = summary["rows"]
    scored = [row for row in rows if row["scores"]]
    ranking = Table(
        ["Rank", "Model", "MCC", "AUROC", "AUPRC", "F1", "Fit (s)"],
        [
            [
                sentences.rank(row, rows),
                sentences.model_name(row),
                with_interval(row["scores"]["mcc"]),
                *(score(row["scores"][name]["mean"]) for name in ("auroc", "auprc", "f1")),
                amount(row["cost"]["fit_seconds"]),
            ]
            for row in scored
            if not row["ablation_of"]
        ],
        words=2,
    )
    ablations = Table(
        ["Ablation", "Of", "MCC", "Change in MCC"],
        [
            [
                row["model"],
                row["ablation_of"],
                score(row["scores"]["mcc"]["mean"]),
                with_interval(row["difference"]["mcc"], "+") if row["difference"] else "",
            ]
            for row in scored
            if row["ablation_of"]
        ],
        words=2,
    )
    notes = sentences.reasons(rows)
    notes += [sentences.controls_line(summary), sentences.undefined_line(summary), sentences.ties_line(rows)]
    if summary["head"]["synthetic"]:
        notes.append(sentences.SYNTHETIC)
    parts = [
        _lines([sentences.title(summary["head"]), sentences.size_line(summary)]),
        *map(_plain, (ranking, ablations)),
        _lines(notes),
    ]
    return "\n\n".join(filter(None, parts))


def _lines(lines: list[str]) -> str:
    return "\n".join(one_line(line) for line in lines if line)


def _plain(table: Table) -> str:
    if not table.rows:
        return ""
    cells = [[one_line(cell) for cell in row] for row in table.rows]
    return str(tabulate(cells, table.columns, disable_numparse=True, colalign=table.alignment))
