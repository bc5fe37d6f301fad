"""The cohorts of `score`: labelled examples with nothing to read, all of them tested."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.cohort import Cohort
from bench.core.records import Records
from bench.core.splits import AllTest
from bench.core.task import TaskOptions
from bench.core.traits import Traits
from bench.utils.arrays import Ints
from bench.utils.columns import with_columns

from .assembly import CohortParts, assemble
from .labels import at_horizon, checked_labels, classes_of, weighted
from .rows import completed, eligible, excluding, flow_of, visits_of, with_split
from .source_labels import labels_for

NOT_TESTED = "not in the test split"
_STEPS = """
CREATE TEMP TABLE steps AS
SELECT patient_id, episode, place, time, 0.0::DOUBLE AS hours, []::VARCHAR[] AS observations FROM examples
"""


def labels_only_cohorts(records: Records, options: TaskOptions, folds_of: Callable[[pa.Table], Ints]) -> list[Cohort]:
    """A cohort for each fold that `folds_of` gives the examples. If the labels name a test split, it alone counts."""
    rows = at_horizon(checked_labels(completed(labels_for(records, options))), options)
    if pc.any(pc.equal(rows["split"], "test")).as_py():
        rows = excluding(rows, pc.not_equal(rows["split"], "test"), NOT_TESTED)
    rows, split = with_split(rows, AllTest())
    traits = Traits(forecast=bool(options.horizon), horizon=options.horizon, classes=classes_of(rows))
    remarks = [f"The horizon is {options.horizon:g} days."] if options.horizon else []

    def cohort(tested: pa.Table) -> Cohort:
        count, ones = len(tested), np.ones(len(tested), np.int64)
        steps = {"episode": pa.arange(0, count), "place": ones, "most": ones, "window": np.zeros(count)}
        examples = with_columns(weighted(tested, options), steps)
        parts = CohortParts(
            examples=examples,
            split=split,
            tables={"labels": None},
            visits=visits_of(rows),
            notes=None,
            flow=flow_of(rows, ()),
            traits=traits,
            remarks=remarks,
        )
        with records.connect() as database:
            database.register("examples", examples)
            database.execute(_STEPS)
            return assemble(database, records, options, parts)

    fold = folds_of(eligible(rows))
    return [cohort(eligible(rows).filter(fold == number)) for number in np.unique(fold)]
