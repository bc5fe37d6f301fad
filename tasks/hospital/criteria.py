"""Evidence in labs and charts. Values are compared as whole hundredths: in floating point, 1.4 - 1.1 < 0.3."""

from .definition import Criterion
from .items import CREATININE, HEMOGLOBIN, IRRIGANT_IN, ULCER_STAGE, URINE, WEIGHT, Items

_HUNDREDTHS = "try_cast(round(100 * number) AS BIGINT)"
_CREATININE_VALID = "number > 0 AND number <= 150"
_HEMOGLOBIN_VALID = "number > 0 AND number <= 50"
_URINE_VALID = "number >= 0 AND number < 5000"
_WEIGHT_VALID = "number BETWEEN 20 AND 500"

LABS_OF_ADMISSIONS = "(SELECT * EXCLUDE (visit_id) FROM labs) JOIN admissions USING (patient_id)"
"""Labs attach by patient and time, as those drawn on arrival often lack an admission id."""


def _invalid(table: str, items: Items, valid: str) -> str:
    return f"FROM {table} WHERE item IN {items} AND ({valid}) IS NOT TRUE"


KDIGO_CREATININE = Criterion(
    "creatinine_time",
    ("labs",),
    f"""
    WITH creatinine AS (
        SELECT visit_id, time, {_HUNDREDTHS} AS value FROM {LABS_OF_ADMISSIONS}
        WHERE item IN {CREATININE} AND {_CREATININE_VALID}
            AND time BETWEEN admit_time - INTERVAL 168 HOUR AND discharge_time
    )
    SELECT visit_id, time FROM creatinine
    WINDOW visit AS (PARTITION BY visit_id ORDER BY time),
        two_days AS (visit RANGE BETWEEN INTERVAL 48 HOUR PRECEDING AND INTERVAL 1 MICROSECOND PRECEDING),
        week AS (visit RANGE BETWEEN INTERVAL 168 HOUR PRECEDING AND INTERVAL 1 MICROSECOND PRECEDING)
    QUALIFY value >= min(value) OVER two_days + 30 OR 2 * value >= 3 * min(value) OVER week
    """,
    {"creatinine results with no number in (0, 150]": _invalid("labs", CREATININE, _CREATININE_VALID)},
)

KDIGO_URINE = Criterion(
    "urine_time",
    ("outputs", "charts"),
    f"""
    WITH charted AS (
        SELECT stay_id, time, sum(if(item = {IRRIGANT_IN}, -1, 1) * {_HUNDREDTHS}) AS volume FROM outputs
        WHERE item IN {URINE} AND {_URINE_VALID} GROUP BY ALL
    ), running AS (
        SELECT visit_id, stay_id, time, sum(volume) OVER (PARTITION BY stay_id ORDER BY time) AS total
        FROM charted JOIN stays USING (stay_id)
    ), spans AS (
        SELECT t.visit_id, t.time, t.total - s.total AS volume, date_diff('second', s.time, t.time) AS seconds
        FROM running t ASOF JOIN running s ON t.stay_id = s.stay_id AND t.time - INTERVAL 6 HOUR >= s.time
        WHERE s.time >= t.time - INTERVAL 12 HOUR
    ), weights AS (
        SELECT visit_id, time, min({_HUNDREDTHS}) AS kg FROM charts
        WHERE item IN {WEIGHT} AND {_WEIGHT_VALID} GROUP BY ALL
    ), first_weights AS (
        SELECT visit_id, arg_min(kg, time) AS kg FROM weights GROUP BY ALL
    )
    SELECT spans.visit_id, spans.time
    FROM spans ASOF LEFT JOIN weights ON spans.visit_id = weights.visit_id AND spans.time >= weights.time
    JOIN first_weights ON spans.visit_id = first_weights.visit_id
    WHERE 2 * 3600 * volume < coalesce(weights.kg, first_weights.kg) * seconds
    """,
    {
        "urine volumes with no number in [0, 5000)": _invalid("outputs", URINE, _URINE_VALID),
        "urine volumes of no known ICU stay": "FROM outputs ANTI JOIN stays USING (stay_id)",
        "weights with no number in [20, 500]": _invalid("charts", WEIGHT, _WEIGHT_VALID),
    },
)

WHO_HEMOGLOBIN = Criterion(
    "hemoglobin_time",
    ("labs",),
    f"""
    WITH obstetric AS (
        SELECT visit_id FROM diagnoses WHERE if(version = 9, code[:3] BETWEEN '630' AND '679', code[1] = 'O')
    )
    SELECT visit_id, time FROM {LABS_OF_ADMISSIONS}
    WHERE item IN {HEMOGLOBIN} AND {_HEMOGLOBIN_VALID}
        AND {_HUNDREDTHS} < 100 * CASE WHEN visit_id IN (FROM obstetric) THEN 11 WHEN sex = 'M' THEN 13 ELSE 12 END
    """,
    {"hemoglobin results with no number in (0, 50]": _invalid("labs", HEMOGLOBIN, _HEMOGLOBIN_VALID)},
)

_STAGES = {
    "1": r"intact, ?color ch|red[,;] ?unbroken",
    "2": r"through dermis|part(\.|ial) ?thickness",
    "3 or 4": r"full thickness|through fascia|to bone",
    "by number": r"([1-4] ?- ?)?stage ?([1-4]|i{1,3}|iv)\b",
    "deep tissue injury": r"(suspected )?deep tiss",
    "unstageable": r"unable to stage|unstageable",
}
_NO_ULCER = "regexp_matches(text, '^(not applicable|unable to assess|other/remarks)', 'i')"
_STAGED = f"regexp_matches(text, '^({'|'.join(_STAGES.values())})', 'i')"

CHARTED_STAGE = Criterion(
    "stage_time",
    ("charts",),
    f"""
    SELECT admissions.visit_id, time FROM charts JOIN admissions USING (patient_id)
    WHERE item IN {ULCER_STAGE} AND {_STAGED} AND coalesce(charts.visit_id = admissions.visit_id, true)
    """,
    {"ulcer stages with an unknown value": _invalid("charts", ULCER_STAGE, f"{_STAGED} OR {_NO_ULCER}")},
)
