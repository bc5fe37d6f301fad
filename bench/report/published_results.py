"""Results that others reported, for comparison with a run under their protocol."""

from bench.report.document import Block, Table
from bench.report.formatting import mean_of
from bench.report.metric_names import titles
from bench.report.summary import Summary

SCORES = ("accuracy", "auroc", "sensitivity", "specificity", "precision", "f1", "mcc")
CANTRIP_TABLE_2 = {
    "haa": {
        "lr": (0.6458, 0.6555, 0.4755, 0.7451, 0.5209, 0.4972, 0.2252),
        "svm": (0.5703, 0.5523, 0.3746, 0.6921, 0.4309, 0.4008, 0.0687),
        "bilstm": (0.6278, 0.7001, 0.7203, 0.5734, 0.4985, 0.5892, 0.2844),
        "cantrip": (0.6964, 0.7461, 0.5756, 0.7675, 0.5930, 0.5842, 0.3453),
    },
    "hapi": {
        "lr": (0.7687, 0.7434, 0.5791, 0.7964, 0.2937, 0.3898, 0.2887),
        "svm": (0.7832, 0.6278, 0.2405, 0.8626, 0.2038, 0.2206, 0.0961),
        "bilstm": (0.7877, 0.8084, 0.7057, 0.7999, 0.3441, 0.4627, 0.3844),
        "cantrip": (0.8361, 0.8705, 0.7183, 0.8536, 0.4219, 0.5316, 0.4632),
    },
    "haaki": {
        "lr": (0.6484, 0.6449, 0.4499, 0.7720, 0.5512, 0.4955, 0.2327),
        "svm": (0.5707, 0.5524, 0.3769, 0.6913, 0.4318, 0.4025, 0.0703),
        "bilstm": (0.6750, 0.7404, 0.7197, 0.6469, 0.5616, 0.6309, 0.3569),
        "cantrip": (0.7368, 0.7910, 0.6172, 0.8120, 0.6735, 0.6440, 0.4370),
    },
}
MIMIC_III = ("mimic3", "chronologies")


def beside_cantrip(summary: Summary) -> list[Block]:
    """The paper's rows among ours, for a `paper` run of one of its tasks on real MIMIC-III."""
    metadata = summary.metadata
    comparable = metadata.protocol == "paper" and metadata.source_kind in MIMIC_III and not metadata.synthetic
    if not comparable or metadata.task not in CANTRIP_TABLE_2:
        return []
    ours = {row.model: row.scores for row in summary.rows if row.scores}
    rows = []
    for model, values in CANTRIP_TABLE_2[metadata.task].items():
        if model in ours:
            rows.append([model, "this run", *(mean_of(ours[model].get(name)) for name in SCORES)])
        rows.append([model, "reported by its authors", *(f"{value:.4f}" for value in values)])
    return [
        "Table 2 of the CANTRIP paper, as reported by its authors on their own cohort and split.",
        Table(["Model", "Source", *titles(SCORES)], rows, words=2),
    ]
