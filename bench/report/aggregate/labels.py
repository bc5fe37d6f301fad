"""Each label's counts, the best model's scores on it, and the size of test set that those scores need."""

from dataclasses import replace

import numpy as np

from bench.report.aggregate.groups import tally
from bench.report.aggregate.scored import ScoredBoard, number, scores_of
from bench.report.details import Scores
from bench.report.summary import WANTED_WIDTHS, LabelSummary
from bench.scoring import sample_size
from bench.scoring.outputs import Outputs


def labels(scored: ScoredBoard, best: str | None) -> list[LabelSummary]:
    sample, found = scored.sample, []
    positives, unknown, rates = tally(sample).positives, (sample.weights == 0).sum(0), sample.rates()
    for at, name in enumerate(scored.metadata.label_names):
        defined, cases = bool(sample.defined[at]), int(sample.cases[at])
        label = LabelSummary(name, positives[at], defined, cases, int(unknown[at]), number(rates[at]))
        if best and defined:
            outputs = scored.rows[best].outputs.of_labels([at])
            scores = scores_of(scored.scorer.of_label(at), outputs, scored.names)
            label = replace(label, best=scores, people_needed=_people_needed(rates[at], scores, outputs))
        found.append(label)
    return found


def _people_needed(rate: float, scores: Scores, outputs: Outputs) -> dict[str, int]:
    auroc, sensitivity, specificity = (scores[name].mean or 0 for name in ("auroc", "sensitivity", "specificity"))
    needed = {
        "auroc": sample_size.for_auroc(rate, auroc, WANTED_WIDTHS["auroc"]),
        "oe_ratio": sample_size.for_oe_ratio(rate, WANTED_WIDTHS["oe_ratio"]),
        "calibration_slope": sample_size.for_calibration_slope(outputs.risks, WANTED_WIDTHS["calibration_slope"]),
    }
    if outputs.threshold:
        at_threshold = sensitivity, specificity, outputs.threshold
        needed["net_benefit"] = sample_size.for_net_benefit(rate, *at_threshold, WANTED_WIDTHS["net_benefit"])
    return {name: round(people) for name, people in needed.items() if np.isfinite(people) and people >= 1}
