"""Evidence in labs and charts. Values are compared as whole hundredths: in floating point, 1.4 - 1.1 < 0.3."""

from collections.abc import Callable

from .definition import Criterion, Dilution
from .items import CREATININE, HEMOGLOBIN, IRRIGANT_IN, ULCER_STAGE, URINE, WEIGHT, Items

_HUNDREDTHS = "try_cast(round(100 * number) AS BIGINT)"
_CREATININE_VALID = "number > 0 AND number <= 150"
_HEMOGLOBIN_VALID = "number > 0 AND number <= 50"
_URINE_VALID = "number >= 0 AND number < 5000"
_WEIGHT_VALID = "number BETWEEN 20 AND 500"
REDRAWN = "INTERVAL 6 HOUR"
"""A sample that looks diluted is drawn again within this time, in which no true value would return so far."""

LABS_OF_ADMISSIONS = "(SELECT * EXCLUDE (visit_id) FROM labs) JOIN admissions USING (patient_id)"
"""Labs attach by patient and time, as those drawn on arrival often lack an admission id."""


def _invalid(table: str, items: Items, valid: str) -> str:
    return f"FROM {table} WHERE item IN {items} AND ({valid}) IS NOT TRUE"


def _results(items: Items, valid: str) -> str:
    """The results that count for each admission. History starts a week before it."""
    return f"""
    SELECT visit_id, time, {_HUNDREDTHS} AS value FROM {LABS_OF_ADMISSIONS}
    WHERE item IN {items} AND {valid} AND time BETWEEN admit_time - INTERVAL 168 HOUR AND discharge_time
    """


def _dilution(name: str, results: str, rule: Callable[[str], str], far_above: str) -> Dilution:
    """A result is diluted if the one before and the one soon after both lie `far_above` it, which is SQL on `other`."""
    judged = f"""
    SELECT *, lag(value) OVER visit AS before, lead(value) OVER visit AS after, least(before, after) AS other,
        coalesce(before IS NOT NULL AND lead(time) OVER visit <= time + {REDRAWN} AND ({far_above}), false) AS diluted
    FROM ({results}) WINDOW visit AS (PARTITION BY visit_id ORDER BY time, value)
    """
    shown = f"format('{name} {{}}, {{}}, then {{}}', before / 100, value / 100, after / 100)"
    draws = f"SELECT visit_id, time, {shown} AS words FROM ({judged}) WHERE diluted"
    return Dilution(
        f"diluted {name} draws", draws, rule(f"SELECT visit_id, time, value FROM ({judged}) WHERE NOT diluted")
    )


def _creatinine_rises(results: str) -> str:
    return f"""
    SELECT visit_id, time, format('creatinine {{}} after {{}}', value / 100, min(value) OVER week / 100) AS words
    FROM ({results})
    WINDOW visit AS (PARTITION BY visit_id ORDER BY time),
        two_days AS (visit RANGE BETWEEN INTERVAL 48 HOUR PRECEDING AND INTERVAL 1 MICROSECOND PRECEDING),
        week AS (visit RANGE BETWEEN INTERVAL 168 HOUR PRECEDING AND INTERVAL 1 MICROSECOND PRECEDING)
    QUALIFY value >= min(value) OVER two_days + 30 OR 2 * value >= 3 * min(value) OVER week
    """


_CREATININE = _results(CREATININE, _CREATININE_VALID)
KDIGO_CREATININE = Criterion(
    "creatinine_time",
    ("labs",),
    _creatinine_rises(_CREATININE),
    {"creatinine results with no number in (0, 150]": _invalid("labs", CREATININE, _CREATININE_VALID)},
    dilution=_dilution("creatinine", _CREATININE, _creatinine_rises, "other >= value + 30 OR 2 * other >= 3 * value"),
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
    SELECT spans.visit_id, spans.time, format('{{}} mL of urine in {{:.1f}} h', volume / 100, seconds / 3600) AS words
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


def _low_hemoglobin(results: str) -> str:
    return f"""
    WITH obstetric AS (
        SELECT visit_id FROM diagnoses WHERE if(version = 9, code[:3] BETWEEN '630' AND '679', code[1] = 'O')
    )
    SELECT visit_id, time, format('hemoglobin {{}}', value / 100) AS words
    FROM ({results}) JOIN admissions USING (visit_id)
    WHERE value < 100 * CASE WHEN visit_id IN (FROM obstetric) THEN 11 WHEN sex = 'M' THEN 13 ELSE 12 END
    """


_HEMOGLOBIN = _results(HEMOGLOBIN, _HEMOGLOBIN_VALID)
WHO_HEMOGLOBIN = Criterion(
    "hemoglobin_time",
    ("labs",),
    _low_hemoglobin(_HEMOGLOBIN),
    {"hemoglobin results with no number in (0, 50]": _invalid("labs", HEMOGLOBIN, _HEMOGLOBIN_VALID)},
    dilution=_dilution("hemoglobin", _HEMOGLOBIN, _low_hemoglobin, "other >= value + 300"),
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
    SELECT admissions.visit_id, time, text AS words FROM charts JOIN admissions USING (patient_id)
    WHERE item IN {ULCER_STAGE} AND {_STAGED} AND coalesce(charts.visit_id = admissions.visit_id, true)
    """,
    {"ulcer stages with an unknown value": _invalid("charts", ULCER_STAGE, f"{_STAGED} OR {_NO_ULCER}")},
)
