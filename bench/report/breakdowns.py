"""A board's tables by label, by group and by cluster."""

from collections.abc import Mapping, Sequence

from bench.report import text
from bench.report.details import ClusterSummary, Division, Group
from bench.report.document import Block, Table
from bench.report.formatting import UNDEFINED, WITHHELD, count, mean_of, score, with_interval
from bench.report.metric_names import BINARY, GROUP_SCORES, JOINT, MAIN, METRICS, SEPARATION, titles
from bench.report.summary import Summary


def _compared_score(summary: Summary) -> str:
    return summary.metadata.rank_by if summary.metadata.rank_by in MAIN else "auroc"


def label_blocks(summary: Summary) -> list[Block]:
    rows, labels, best = summary.ranked, summary.labels, summary.row(summary.best)
    if len(labels) < 2 or not rows or best is None:
        return []
    macro = {"precision": "Macro precision", "sensitivity": "Macro recall", "f1": "Macro F1"}
    compared, of_best = _compared_score(summary), (*BINARY, "calibration_slope", "oe_ratio")

    def cell(name: str, at: int) -> str:
        if name in MAIN and name in labels[at].best:
            return with_interval(labels[at].best[name])
        return score(best.each_label[name][at]) if name in best.each_label else WITHHELD

    return [
        f"Macro F1 is the mean of the labels' F1{text.scope(summary)}. DSPCR's is the harmonic mean of macro precision "
        "and macro recall. Exact match is the share of examples with every label right.",
        Table(
            ["Model", *macro.values(), *titles(JOINT)],
            [[row.model, *(mean_of(row.scores.get(name)) for name in (*macro, *JOINT))] for row in rows],
        ),
        f"{METRICS[compared].title} for each label:",
        Table(
            ["Model", *(label.name for label in labels)],
            [[row.model, *map(score, row.each_label[compared])] for row in rows],
        ),
        f"The scores of {best.model} for each label (the board's JSON has every model's):",
        Table(
            ["Label", "Positives", *titles(of_best)],
            [
                [label.name, count(label.positives), *(cell(name, at) for name in of_best)]
                for at, label in enumerate(labels)
            ],
        ),
    ]


def subset_blocks(summary: Summary) -> list[Block]:
    groups = {subset.name: next(iter(subset.groups), None) for subset in summary.subsets}
    return _group_blocks(summary, groups, "The same predictions and thresholds, rescored on part of the examples.")


def held_out_blocks(summary: Summary) -> list[Block]:
    column = summary.metadata.split_by
    groups = named_groups(summary, [division for division in summary.subgroups if division.name == column])
    return _group_blocks(summary, groups, f"Each {column} was scored by models that were trained without it.")


def subgroup_blocks(summary: Summary) -> list[Block]:
    groups = named_groups(summary, [each for each in summary.subgroups if each.name != summary.metadata.split_by])
    return _group_blocks(summary, groups, "Differences between small groups are mostly chance: mind the intervals.")


def named_groups(summary: Summary, divisions: Sequence[Division]) -> dict[str, Group | None]:
    """None stands for the groups of a column that are not shown."""
    groups: dict[str, Group | None] = {}
    for column in divisions:
        groups |= {f"{column.name}: {group.name or '(not recorded)'}": group for group in column.groups}
        if sum(group.examples for group in column.groups) < (summary.examples or 0):
            groups[f"{column.name}: ({'the rest' if column.groups else 'every group'})"] = None
    return groups


def group_table(summary: Summary, groups: Mapping[str, Group | None], names: Sequence[str]) -> Table:
    """The best model's scores in each group."""
    single = len(summary.metadata.label_names) == 1
    names = [name for name in names if any(group and name in group.best for group in groups.values())]
    columns = ["Group", "Examples", "Positives" if single else "Labels scored", *titles(names)]

    def cells(group: Group | None) -> list[str]:
        if group is None:
            return [WITHHELD if summary.metadata.protected else "not shown", *[""] * (len(columns) - 2)]
        total = len(summary.metadata.label_names)
        size = count(group.positives[0]) if single else "" if group.labels is None else f"{group.labels} of {total}"
        scores = (with_interval(group.best.get(name)) if group.examples else UNDEFINED for name in names)
        return [count(group.examples), size, *scores]

    return Table(columns, [[name, *cells(group)] for name, group in groups.items()])


def _group_blocks(summary: Summary, groups: Mapping[str, Group | None], introduction: str) -> list[Block]:
    if not groups:
        return []
    names = (*GROUP_SCORES, "calibration_slope")
    blocks: list[Block] = [
        f"{introduction} A group with too few cases has no intervals. Scores of {summary.best}:",
        group_table(summary, groups, names),
    ]
    shown, compared = {name: group for name, group in groups.items() if group}, _compared_score(summary)
    if shown and len(models := [row.model for row in summary.ranked]) > 1:
        every = [[f"All{text.scope(summary)}", *(score(row.mean(compared)) for row in summary.ranked)]]
        for name, group in shown.items():
            scores = (score(group.models[model][compared]) for model in models)
            every.append([name + text.scope(summary, group.labels), *scores])
        blocks += [f"{METRICS[compared].title} of every model:", Table(["Group", *models], every)]
    return blocks


def cluster_blocks(summary: Summary) -> list[Block]:
    clustering = {row.model: row.clusters for row in summary.rows if row.clusters}
    if not clustering:
        return []

    def cells(clusters: ClusterSummary) -> list[str]:
        scores = clusters.scores
        return [str(clusters.count), f"{scores['in_use'].mean:.3g}", *(mean_of(scores[name]) for name in SEPARATION)]

    blocks: list[Block] = [
        "Means over seeds, each in the model's own space. Clusters are better separated where the silhouette and the "
        "variance ratio are higher and Davies-Bouldin is lower.",
        Table(["Model", "K", "In use", *SEPARATION.values()], [[m, *cells(own)] for m, own in clustering.items()]),
    ]
    fit = "first seed and fold" if summary.metadata.folds > 1 else "first seed"
    for model, clusters in clustering.items():
        if profiles := clusters.profiles:
            whole = sum(profile.examples for profile in profiles) == summary.examples or not summary.metadata.protected
            rest = "" if whole else " Others may be withheld."
            blocks += [
                f"The clusters of {model} ({fit}), with the rate of each label.{rest}",
                Table(
                    ["Cluster", "Examples", *(label.name for label in summary.labels)],
                    [
                        [str(own.cluster), count(own.examples), *(score(n / own.examples) for n in own.positives)]
                        for own in profiles
                    ],
                ),
            ]
    return blocks
