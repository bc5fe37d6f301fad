"""A censored outcome as a yes/no label at a horizon, with inverse-probability-of-censoring weights.

Each function takes one outcome: `days` to the event or to the last follow-up, and whether the `event` happened.
"""

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import UserError

LARGEST_WEIGHT = 100.0
"""Past this, a handful of patients would decide every score."""

type Days = NDArray[np.float64]
type Mask = NDArray[np.bool_]


class ShortFollowUpError(UserError):
    """Too few patients are followed to the horizon for any weights to stand for the others."""


def _reaches(days: Days, event: Mask, horizon: float) -> Mask:
    """Who is known to be free of the event at the horizon.

    Follow-up must go past it. But if more follow-ups end exactly at the horizon than after it, the data was cut there,
    and to reach it is enough.
    """
    past, at = days > horizon, (days == horizon) & ~event
    return np.asarray(past | at if at.sum() > past.sum() else past)


def labels_at_horizon(days: Days, event: Mask, horizon: float) -> tuple[Mask, Mask]:
    """Whether the event happened within the horizon, and whether that is known.

    Args:
        days: The days to the event or to the last follow-up. NaN where nothing is known of the outcome.
        event: Whether the event happened, however late.
        horizon: In days. An event on its last day counts.

    Returns:
        Two boolean arrays. The first is false where the second is.
    """
    case = event & (days <= horizon)
    return case, case | _reaches(days, event, horizon)


def censoring_weights(days: Days, event: Mask, horizon: float) -> NDArray[np.float64]:
    """For each row, 1 over the probability of being followed for long enough to know its label; 0 if it is unknown.

    The probability is the Kaplan-Meier estimate from these rows. An event comes before a censoring of the same day.
    The weights add up to the number of rows with `days`, and the weighted share of cases is the Kaplan-Meier risk.

    Args:
        days, event, horizon: As for `labels_at_horizon`.

    Raises:
        ShortFollowUpError: If nobody, or almost nobody, is followed to the horizon.
    """
    case, known = labels_at_horizon(days, event, horizon)
    censored = ~known & ~np.isnan(days)
    times, leaving = np.unique(days[censored], return_counts=True)
    followed = np.sort(days[~np.isnan(days)])
    staying = len(followed) - np.searchsorted(followed, times, "right")
    uncensored = np.append(1.0, np.cumprod(staying / (staying + leaving)))
    if censored.any() and ((known == case).all() or uncensored[-1] * LARGEST_WEIGHT < 1):
        raise ShortFollowUpError(
            f"Too few patients are followed for the whole horizon of {horizon:g} days to estimate a risk within it.",
            "Give a shorter --horizon. With --split-date, both sides of the date need that much follow-up.",
        )
    probability = np.where(case, uncensored[np.searchsorted(times, days, "left")], uncensored[-1])
    return np.asarray(known / probability)
