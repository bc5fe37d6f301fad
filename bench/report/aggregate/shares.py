"""A row's learning curve: its scores on the same test set, after learning from shares of the people."""

from bench.report.aggregate.scored import ScoredBoard, compare, describe
from bench.report.details import SharePoint
from bench.scoring.outputs import Outputs


def learning_curve(scored: ScoredBoard, model: str) -> list[SharePoint]:
    """From the smallest share to the whole. Empty if the row has no fits on shares.

    It holds the ranked score and AUROC alone. A second yes/no score could give a small confusion matrix away.
    """
    shares, threshold = dict(sorted(scored.board.predictions[model].shares.items())), scored.metadata.threshold
    if not shares:
        return []
    names = list(dict.fromkeys([scored.metadata.rank_by, "auroc"]))
    outputs = (Outputs.of(predictions) for predictions in shares.values())
    points = [scored.estimate(own.at(threshold) if threshold else own, names) for own in outputs]
    points.append({name: scored.rows[model].estimates[name] for name in names})
    gaps = {name: compare([point[name] for point in points], scored.sample, len(shares)) for name in names}
    return [
        SharePoint(share, describe(point, scored.sample), {name: gaps[name][at][-1] for name in names})
        for at, (share, point) in enumerate(zip([*shares, 1.0], points, strict=True))
    ]
