"""The tables of risks that users get: the layout of `predict --csv`, and MEDS predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.core.cohort import LABEL, Cohort
from bench.core.errors import UserError
from bench.core.predictions import Risks

REASON = "reason"
_OWN_COLUMNS = ("patient_id", "time", "fold", REASON)


def risk_table(
    patient_id: Any, time: Any, labels: Sequence[str], risks: Risks, beside: Mapping[str, NDArray[Any]] | None = None
) -> pa.Table:
    """patient_id, time and each label's risk. `beside` adds a column `LABEL_SUFFIX` for each label and suffix.

    Its values are [examples, labels], as `risks` is. NaN and masked values become empty cells.
    """
    names = [LABEL + label if label in _OWN_COLUMNS else label for label in labels]
    columns = {"patient_id": patient_id, "time": time}
    for suffix, values in {"": risks, **{f"_{suffix}": more for suffix, more in (beside or {}).items()}}.items():
        for name, column in zip(names, values.T, strict=True):
            columns.setdefault(name + suffix, pa.array(column, from_pandas=True))
    return pa.table(columns)


def left_out(cohort: Cohort) -> pa.Table:
    """patient_id, time and reason of what was asked for and has no example: a row of the labels, or a patient."""
    visits = cohort.visits.filter(pc.field("status") == "excluded")
    if "time" not in visits.column_names:
        visits = visits.append_column("time", pa.nulls(len(visits), pa.timestamp("us")))
    unscored = ~pc.field("patient_id").isin(cohort.examples["patient_id"].unique())
    rows = visits.filter(unscored | pc.field("time").is_valid()).select(["patient_id", "time", REASON])
    first = rows.group_by(["patient_id", "time"], use_threads=False).aggregate([(REASON, "first")])
    return first.rename_columns(["patient_id", "time", REASON])


def with_reasons(table: pa.Table, reasons: NDArray[np.str_], more: pa.Table) -> pa.Table:
    """With the rows of `left_out`. The column `reason` is there only if some row has no risk."""
    if not len(more) and not (reasons != "").any():
        return table
    table = table.append_column(REASON, pa.array(reasons, pa.string(), mask=reasons == ""))
    joined = pa.concat_tables([table, more], promote_options="default")
    return joined.sort_by([("patient_id", "ascending"), ("time", "ascending")]) if len(more) else joined


def meds_predictions(cohort: Cohort, risks: Risks, thresholds: Risks) -> pa.Table:
    """The examples that have a risk, in the schema that `meds-evaluation` reads."""
    if risks.shape[1] != 1:
        raise UserError("MEDS predictions are of one label, and this model predicts several.", "Use --csv.")
    examples = cohort.examples
    try:
        subjects = examples["patient_id"].cast(pa.int64())
    except pa.ArrowInvalid:
        raise UserError("MEDS needs ids that are whole numbers, and these are not.", "Use --csv.") from None
    truth = pa.nulls(len(examples), pa.bool_())
    if cohort.label_names:
        truth = pa.array(cohort.labels()[:, 0] > 0, mask=cohort.unknown()[:, 0])
    columns = {
        "subject_id": subjects,
        "prediction_time": examples["time"],
        "boolean_value": truth,
        "predicted_boolean_value": risks[:, 0] >= thresholds[0],
        "predicted_boolean_probability": risks[:, 0].astype(np.float32),
    }
    return pa.table(columns).filter(~np.isnan(risks[:, 0]))
