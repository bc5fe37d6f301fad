"""The sections of one board's page, from its withheld summary."""

from collections.abc import Collection, Sequence

from bench.report import sentences
from bench.report.breakdowns import cluster_blocks, label_blocks, sensitivity_blocks, subgroup_blocks
from bench.report.document import Block, Command, Figure, Section, Table, amount, count, score, with_interval
from bench.report.names import BINARY, COSTS, FIGURES, MAIN, Json
from bench.report.reported import MIMIC_III, beside_cantrip

SAW_MIMIC = ("clinicalbert", "dischargesummarybert")
"""Encoders pre-trained on MIMIC-III's notes, by their names' letters."""


def board_sections(summary: Json, figures: Collection[str]) -> list[Section]:
    """The first section has no title. Blocks and sections with nothing in them are left out."""
    sections: dict[str, list[Block]] = {
        "": _head(summary),
        "Cohort": _flow(summary["head"]),
        "Ranking": _ranking(summary),
        "Beside the published results": beside_cantrip(summary),
        "Labels": label_blocks(summary),
        "Ablations": _ablations(summary["rows"]),
        "Sensitivity": sensitivity_blocks(summary),
        "Subgroups": subgroup_blocks(summary),
        "Clustering": cluster_blocks(summary),
        "Cost": _cost(summary["rows"]),
        "Figures": [Figure(name) for name in FIGURES if name in figures],
    }
    kept = {title: [block for block in blocks if getattr(block, "rows", block)] for title, blocks in sections.items()}
    return [Section(title, blocks) for title, blocks in kept.items() if blocks]


def _head(summary: Json) -> list[Block]:
    head = summary["head"]
    facts = {
        "Data": f"{head['dataset']}: {'synthetic' if head['synthetic'] else 'real'}, read as {head['source_kind']}",
        "Task": f"{head['task']}: " + ("a forecast" if head["forecast"] else "recognition, not forecast"),
        "Protocol": head["protocol"],
        "Profile": f"{head['profile']}: {head['trials']} trials, {head['seeds']} seeds",
        "Encoder": _encoder(head),
        "Terminology": head["terminology"],
        "Hardware": head["hardware"],
        "Version": head["version"],
    }
    return [
        sentences.SYNTHETIC if head["synthetic"] else "",
        "These are scores of the validation set, on which settings and thresholds were chosen, so they are optimistic."
        if head["split"] == "valid"
        else "",
        sentences.controls_line(summary),
        _contamination(head),
        _withheld(summary),
        Table(["Setting", "Value"], [[name, value] for name, value in facts.items() if value], words=2),
        *head["remarks"],
        Command(head["command"]),
    ]


def _encoder(head: Json) -> str:
    if not head["encoder"]:
        return ""
    shared = ": fine-tuned once on the training split, then shared by all models, trials and seeds"
    return f"{head['encoder']}, {head['encoder_mode']}{shared if head['encoder_mode'] == 'staged' else ''}"


def _contamination(head: Json) -> str:
    letters = "".join(filter(str.isalpha, head["encoder"].lower()))
    mimic = head["source_kind"] in (*MIMIC_III, "mimic4") and not head["synthetic"]
    if not mimic or not any(name in letters for name in SAW_MIMIC):
        return ""
    overlap = "whose patients overlap MIMIC-IV's" if head["source_kind"] == "mimic4" else "test patients included"
    return f"Clinical-BERT was pre-trained on MIMIC-III, {overlap}. Models that use it may score too high here."


def _withheld(summary: Json) -> str:
    if summary["head"]["synthetic"]:
        return ""
    rule = "Groups with 1 to 10 patients in either class are withheld, with any other figure that would reveal them."
    if not summary["labels"]:
        return f"{rule} The scored split is such a group, so every score is withheld."
    if names := summary["withheld_labels"]:
        return f"{rule} Withheld, and left out of every average and of the ranking: {', '.join(names)}."
    return rule


def _flow(head: Json) -> list[Block]:
    steps = [(f"Removed: {step['rule']}", step) for step in head["flow"]] + [("Included", head["included"])]
    return [
        Table(["Step", "Visits", "Patients"], [[name, count(n["visits"]), count(n["patients"])] for name, n in steps])
    ]


def _ranking(summary: Json) -> list[Block]:
    rows = [row for row in summary["rows"] if not row["ablation_of"]]
    others = [name for name in BINARY if name not in MAIN]

    def cells(row: Json) -> list[str]:
        scores = row["scores"]
        if not scores:
            return [sentences.absence(row), "", "", *[""] * len(others)]
        deviation = "" if scores["mcc"]["sd"] is None else score(scores["mcc"]["sd"])
        main = [with_interval(scores["mcc"]), deviation, with_interval(scores["auroc"])]
        return main + [score(scores[name]["mean"]) for name in others]

    return [
        sentences.size_line(summary),
        Table(
            ["Rank", "Model", "MCC", "Seed SD", "AUROC", *(BINARY[name] for name in others)],
            [[sentences.rank(row, rows), sentences.model_name(row), *cells(row)] for row in rows],
            words=2,
        ),
        sentences.ties_line(rows),
        sentences.undefined_line(summary),
        *sentences.reasons(rows),
    ]


def _ablations(every: Sequence[Json]) -> list[Block]:
    rows = sorted((row for row in every if row["ablation_of"]), key=lambda row: (row["ablation_of"], row["model"]))
    if not rows:
        return []

    def cells(row: Json) -> list[str]:
        own = score(row["scores"]["mcc"]["mean"]) if row["scores"] else sentences.absence(row)
        if not row["difference"]:
            return [own, "", "", ""]
        verdict = "tie" if row["tied"] else "better" if row["difference"]["mcc"]["mean"] > 0 else "worse"
        return [own, *(with_interval(row["difference"][name], "+") for name in MAIN), verdict]

    return [
        "Paired differences from the full model, with 95% intervals. The verdict is on MCC, and unlike the intervals "
        "it is corrected over that model's ablations.",
        Table(
            ["Full model", "Ablation", "MCC", "Change in MCC", "Change in AUROC", "Verdict"],
            [[row["ablation_of"], row["model"], *cells(row)] for row in rows],
            words=2,
        ),
        *sentences.reasons(rows),
    ]


def _cost(every: Sequence[Json]) -> list[Block]:
    rows = [row for row in every if row["cost"]]
    if not rows:
        return []
    names = [name for name in COSTS if any(row["cost"].get(name) is not None for row in rows)]
    remarks = sorted({remark for row in rows for remark in row["remarks"]})
    alone = " Fit alone is each model by itself, at one batch size and number of epochs."
    return [
        "Fit and predict are means for one seed, and speeds are in examples."
        + (alone if "alone_seconds" in names else ""),
        Table(
            ["Model", "Device", *(COSTS[name] for name in names)],
            [[row["model"], row["cost"]["device"], *(amount(row["cost"].get(name)) for name in names)] for row in rows],
            words=2,
        ),
        *(f"{', '.join(row['model'] for row in rows if remark in row['remarks'])}: {remark}" for remark in remarks),
    ]
