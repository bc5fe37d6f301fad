"""A board's tables by label, by group and by cluster, from its withheld summary."""

from collections.abc import Mapping

from bench.report.document import UNDEFINED, WITHHELD, Block, Table, count, score, with_interval
from bench.report.names import BINARY, JOINT, SEPARATION, Json


def _ranked(summary: Json) -> list[Json]:
    return [row for row in summary["rows"] if row["scores"] and not row["ablation_of"]]


def label_blocks(summary: Json) -> list[Block]:
    rows, labels = _ranked(summary), summary["labels"]
    if len(labels) < 2 or not rows:
        return []
    leader = next(row for row in rows if row["model"] == summary["leader"])
    names = {"precision": "Macro precision", "sensitivity": "Macro recall", "f1": "Macro F1", **JOINT}
    return [
        "Macro F1 is the mean of the labels' F1. DSPCR's is the harmonic mean of macro precision and macro recall. "
        "Exact match is the share of examples with every label right.",
        Table(
            ["Model", *names.values()],
            [[row["model"], *(score(row["scores"][name]["mean"]) for name in names)] for row in rows],
        ),
        "MCC for each label:",
        Table(
            ["Model", *(label["name"] for label in labels)],
            [[row["model"], *map(score, row["each_label"]["mcc"])] for row in rows],
        ),
        f"Every score of {leader['model']} for each label (the board's JSON has every model's):",
        Table(
            ["Label", "Positives", *BINARY.values()],
            [
                [label["name"], count(label["positives"]), *(score(leader["each_label"][name][j]) for name in BINARY)]
                for j, label in enumerate(labels)
            ],
        ),
    ]


def sensitivity_blocks(summary: Json) -> list[Block]:
    groups = {subset["name"]: next(iter(subset["groups"]), None) for subset in summary["sensitivity"]}
    return _group_blocks(summary, groups, "The same predictions and thresholds, rescored on part of the examples.")


def subgroup_blocks(summary: Json) -> list[Block]:
    groups: dict[str, Json | None] = {}
    for column in summary["subgroups"]:
        groups |= {f"{column['name']}: {group['name'] or '(not recorded)'}": group for group in column["groups"]}
        if sum(group["examples"] for group in column["groups"]) < summary["examples"]:
            groups[f"{column['name']}: ({'the rest' if column['groups'] else 'every group'})"] = None
    return _group_blocks(summary, groups, "Differences between small groups are mostly chance: mind the intervals.")


def _group_blocks(summary: Json, groups: Mapping[str, Json | None], introduction: str) -> list[Block]:
    if not groups:
        return []
    names = ("mcc", "auroc", "sensitivity", "specificity")
    single = len(summary["labels"]) == 1
    columns = ["Group", "Examples", *(["Positives"] if single else []), *(BINARY[name] for name in names)]

    def cells(group: Json | None) -> list[str]:
        if group is None:
            return ["not shown" if summary["head"]["synthetic"] else WITHHELD, *[""] * (len(columns) - 2)]
        scores = [with_interval(group["leader"][name]) if group["leader"] else UNDEFINED for name in names]
        return [count(group["examples"]), *map(count, group["positives"] if single else []), *scores]

    shown = {name: group for name, group in groups.items() if group}
    blocks: list[Block] = [
        f"{introduction} Scores of {summary['leader']}:",
        Table(columns, [[name, *cells(group)] for name, group in groups.items()]),
    ]
    rows = _ranked(summary)
    if shown and len(rows) > 1:
        every = [
            [
                row["model"],
                score(row["scores"]["mcc"]["mean"]),
                *(score(group["models"][row["model"]]["mcc"]) for group in shown.values()),
            ]
            for row in rows
        ]
        blocks += ["MCC of every model:", Table(["Model", "All", *shown], every)]
    return blocks


def cluster_blocks(summary: Json) -> list[Block]:
    rows = [row for row in summary["rows"] if row["clusters"]]
    if not rows:
        return []

    def cells(clusters: Json) -> list[str]:
        scores = clusters["scores"]
        return [
            str(clusters["count"]),
            f"{scores['in_use']['mean']:.3g}",
            *(score(scores[name]["mean"]) for name in SEPARATION),
        ]

    blocks: list[Block] = [
        "Means over seeds, each in the model's own space. Clusters are better separated where the silhouette and the "
        "variance ratio are higher and Davies-Bouldin is lower.",
        Table(
            ["Model", "K", "In use", *SEPARATION.values()], [[row["model"], *cells(row["clusters"])] for row in rows]
        ),
    ]
    for row in rows:
        if profiles := row["clusters"]["profiles"]:
            rest = " The others are withheld." if sum(p["examples"] for p in profiles) < summary["examples"] else ""
            blocks += [
                f"The clusters of {row['model']} (first seed), with the rate of each label.{rest}",
                Table(
                    ["Cluster", "Examples", *(label["name"] for label in summary["labels"])],
                    [
                        [str(p["cluster"]), count(p["examples"]), *(score(n / p["examples"]) for n in p["positives"])]
                        for p in profiles
                    ],
                ),
            ]
    return blocks
