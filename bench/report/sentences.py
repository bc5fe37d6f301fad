"""What a board says in words, on the console and on its page alike."""

from bench.report.document import WITHHELD, score, with_interval
from bench.report.names import Json

SPLITS = {"test": "test", "valid": "validation"}
SYNTHETIC = "Synthetic data: these scores say nothing about hospitals."


def title(head: Json) -> str:
    details = [
        head["protocol"],
        head["profile"],
        head["variant"],
        "synthetic data" if head["synthetic"] else "real data",
    ]
    if head["split"] != "test":
        details.append("validation scores")
    return f"{head['task']} on {head['dataset']} ({', '.join(filter(None, details))})"


def model_name(row: Json) -> str:
    return f"{row['model']} (control)" if row["control"] else str(row["model"])


def absence(row: Json) -> str:
    """What stands in place of a row's scores when it has none."""
    return WITHHELD if row["status"] == "ok" else str(row["status"])


def rank(row: Json, rows: list[Json]) -> str:
    if row["rank"] is None:
        return ""
    return f"{row['rank']}{' =' if row['tied'] and ties_line(rows) else ''}"


def ties_line(rows: list[Json]) -> str:
    """Empty if the first row ties with itself alone."""
    if sum(row["rank"] is not None and row["tied"] for row in rows) < 2:
        return ""
    return "= marks a tie with the first row: MCC is not shown to differ at the 5% level, corrected over all pairs."


def reasons(rows: list[Json]) -> list[str]:
    return [f"{row['model']} {row['status']}: {row['reason']}" for row in rows if row["status"] != "ok"]


def controls_line(summary: Json) -> str:
    """How far the best model is above the controls and, on synthetic data, below the best possible score."""
    leader = next((row for row in summary["rows"] if row["model"] == summary["leader"]), None)
    if leader is None or leader["rank"] is None:
        return ""
    gaps = [_gap(control["mcc"], control["model"]) for control in summary["controls"]]
    if best := summary["best_possible"]:
        gaps.append(_gap(best["leader"]["mcc"], f"the best possible score of {score(best['scores']['mcc']['mean'])}"))
    kind = "control" if leader["control"] else "model"
    start = f"The best {kind}, {leader['model']}, has an MCC of {score(leader['scores']['mcc']['mean'])}."
    return f"{start} That is {'; '.join(gaps)}." if gaps else start


def _gap(difference: Json, other: str) -> str:
    if difference["mean"] >= 0:
        return f"{with_interval(difference)} above {other}"
    below = {"mean": -difference["mean"], "low": -difference["high"], "high": -difference["low"]}
    return f"{with_interval(below)} below {other}"


def undefined_line(summary: Json) -> str:
    names = [label["name"] for label in summary["labels"] if not label["defined"]]
    if not names:
        return ""
    effect = "MCC, AUROC and AUPRC are undefined"
    if len(names) < len(summary["labels"]):
        effect += " and no macro average includes it" if len(names) == 1 else " and no macro average includes them"
    return f"The {SPLITS[summary['head']['split']]} set has only one class of {', '.join(names)}, so {effect}."


def size_line(summary: Json) -> str:
    if summary["examples"] is None:
        return ""
    size = f"{summary['examples']:,} {SPLITS[summary['head']['split']]} examples of {summary['patients']:,} patients"
    if len(summary["labels"]) == 1:
        return f"{size}; {summary['labels'][0]['positives']:,} are positive. Means over seeds, with 95% intervals."
    return f"{size}. Macro averages over {len(summary['labels'])} labels and means over seeds, with 95% intervals."
