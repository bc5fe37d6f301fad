"""Numbers as the text of a cell or a sentence."""

from bench.report.details import Score

UNDEFINED = "undefined"
WITHHELD = "withheld"


def score(value: float | None, sign: str = "") -> str:
    return UNDEFINED if value is None else f"{value:{sign}z.3f}"


def with_interval(estimate: Score | None, sign: str = "") -> str:
    """None is a score that was withheld. An end that rounds to 0 keeps its sign, as a verdict may hang on it."""
    if estimate is None:
        return WITHHELD
    if estimate.mean is None or estimate.low is None or estimate.high is None:
        return score(estimate.mean, sign)
    low, high = (f"{end:{sign}.3f}" if end else "0.000" for end in (estimate.low, estimate.high))
    return f"{score(estimate.mean, sign)} ({low} to {high})"


def mean_of(estimate: Score | None) -> str:
    return WITHHELD if estimate is None else score(estimate.mean)


def scaled(estimate: Score | None, factor: float = 1.0) -> str:
    """With its interval, to one decimal, for quantities that are no scores."""
    if estimate is None or estimate.mean is None:
        return mean_of(estimate)
    mean, *ends = (
        f"{value * factor:,.1f}" for value in (estimate.mean, estimate.low, estimate.high) if value is not None
    )
    return f"{mean} ({' to '.join(ends)})" if ends else mean


def count(value: float | None) -> str:
    return WITHHELD if value is None else f"{value:z,.0f}"


def amount(value: float | None) -> str:
    """A measurement, to about three figures."""
    if value is None:
        return ""
    return f"{value:,.{0 if value >= 100 or not value else 1 if value >= 10 else 2 if value >= 0.1 else 3}f}"
