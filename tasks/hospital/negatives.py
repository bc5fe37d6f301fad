"""Gives each negative admission an event time, drawn from the times to event of similar training positives."""

from collections import defaultdict
from hashlib import blake2b

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import digamma, gammaincc, gammainccinv, polygamma

from ..common.groups import GROUPS, group
from .builder import CohortBuilder
from .prediction_times import ACQUIRED_HOURS

SMALLEST_BUCKET = 20
BUCKET = f"[{', '.join(map(group, GROUPS))}]"

type Floats = NDArray[np.float64]


def fit_gamma(hours: Floats) -> tuple[float, float]:
    """Shape and scale by maximum likelihood: Newton's method on log(shape) - digamma(shape) = spread."""
    spread = np.log(hours.mean()) - np.log(hours).mean()
    shape = 0.5 / spread  # below the root of a convex, falling function, so each step approaches it from below
    for _ in range(20):
        shape -= (np.log(shape) - digamma(shape) - spread) / (1 / shape - polygamma(1, shape))
    return float(shape), float(hours.mean() / shape)


def draw(hours: Floats, uniforms: Floats) -> Floats:
    """Turn numbers in (0, 1) into times from the Gamma fitted to `hours`, conditioned on being at least 48 hours.

    Inverting the distribution's tail equals drawing again until a time is long enough. With no `hours` it is infinite.
    """
    if not len(hours):
        return np.full_like(uniforms, np.inf)
    if hours.std() < 1e-4 * hours.mean():
        return np.full_like(uniforms, hours.mean())
    shape, scale = fit_gamma(hours)
    return np.asarray(scale * gammainccinv(shape, uniforms * gammaincc(shape, ACQUIRED_HOURS / scale)))


def _uniform(visit: str) -> float:
    """A pseudo-random number in (0, 1) that depends on the admission's id alone."""
    return (int.from_bytes(blake2b(visit.encode(), digest_size=6, key=b"event time").digest()) + 0.5) / 2**48


def draw_event_times(builder: CohortBuilder) -> None:
    """Fill in `event_time` for the remaining negatives."""
    positives = builder.database.sql(f"""
        SELECT {BUCKET}, epoch(event_time - admit_time) / 3600 AS hours FROM admissions
        WHERE reason IS NULL AND positive AND split = 'train' ORDER BY hours
    """)
    times: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for bucket, hours in positives.fetchall():
        for length in range(len(bucket) + 1):
            times[tuple(bucket[:length])].append(hours)

    members: dict[tuple[str, ...], list[str]] = defaultdict(list)
    negatives = builder.database.sql(f"SELECT {BUCKET}, visit_id FROM admissions WHERE reason IS NULL AND NOT positive")
    for bucket, visit in negatives.fetchall():
        while bucket and len(times[tuple(bucket)]) < SMALLEST_BUCKET:
            bucket.pop()
        members[tuple(bucket)].append(visit)

    draws = [draw(np.array(times[bucket]), np.array([*map(_uniform, visits)])) for bucket, visits in members.items()]
    visits = pa.array([visit for visits in members.values() for visit in visits], pa.string())
    builder.database.register("draws", pa.table({"visit_id": visits, "hours": np.concatenate([np.empty(0), *draws])}))
    time = "admit_time + to_seconds(least(ceil(3600 * hours), epoch(discharge_time - admit_time)))"
    builder.add_column(
        "event_time", "TIMESTAMP", f"SELECT visit_id, {time} AS value FROM draws JOIN admissions USING (visit_id)"
    )
