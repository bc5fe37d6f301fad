"""The Oxford Acute Severity of Illness Score of each admission's first ICU stay, as MIT-LCP's mimic-code gives it.

Each part is scored on the stay's first 24 hours. The first limit that is met wins, and a part with no data scores 0.
"""

from .items import (
    CELSIUS,
    FAHRENHEIT,
    GCS,
    GCS_EYES,
    GCS_MOTOR,
    GCS_VERBAL,
    HEART_RATE,
    IRRIGANT_IN,
    MEAN_PRESSURE,
    OXYGEN_DEVICE,
    RESPIRATORY_RATE,
    URINE,
    VENTILATOR_MODE,
    VENTILATOR_SETTINGS,
    VENTILATOR_TYPE,
    VITALS,
)

TABLES = ("visits", "stays", "services", "charts", "outputs")

FIRST_STAYS = """
    SELECT visit_id, stay_id, in_time, first_unit FROM stays
    QUALIFY row_number() OVER (PARTITION BY visit_id ORDER BY in_time NULLS LAST, stay_id) = 1
"""

_VITALS = f"""
    SELECT stay_id, min(heart) AS heart_min, max(heart) AS heart_max, min(breaths) AS breaths_min,
        max(breaths) AS breaths_max, min(pressure) AS pressure_min, max(pressure) AS pressure_max,
        min(celsius) AS celsius_min, max(celsius) AS celsius_max
    FROM (
        SELECT stay_id,
            CASE WHEN item IN {HEART_RATE} AND number < 300 THEN number END AS heart,
            CASE WHEN item IN {MEAN_PRESSURE} AND number < 300 THEN number END AS pressure,
            CASE WHEN item IN {RESPIRATORY_RATE} AND number < 70 THEN number END AS breaths,
            CASE WHEN item IN {CELSIUS} AND number > 10 AND number < 50 THEN number
                 WHEN item IN {FAHRENHEIT} AND number > 70 AND number < 120 THEN (number - 32) / 1.8 END AS celsius
        FROM charts JOIN first_days USING (stay_id)
        WHERE item IN {VITALS} AND number > 0 AND time > in_time AND time <= day_end
    ) GROUP BY ALL
"""

# A verbal score of 0 stands for a breathing tube, which makes the total 15. A part that is not charted is taken from
# the previous row if that is under six hours old, and is otherwise normal.
_COMA = f"""
    WITH charted AS (
        SELECT stay_id, time, max(number) FILTER (item IN {GCS_EYES}) AS eyes,
            max(number) FILTER (item IN {GCS_MOTOR}) AS motor,
            max(if(lower(text) IN ('1.0 et/trach', 'no response-ett'), 0, number))
                FILTER (item IN {GCS_VERBAL}) AS verbal
        FROM charts JOIN first_days USING (stay_id)
        WHERE item IN {GCS} AND time BETWEEN in_time AND day_end GROUP BY ALL
    ), paired AS (
        SELECT *, if(lag(time) OVER stay > time - INTERVAL 6 HOUR, lag({{eyes: eyes, motor: motor, verbal: verbal}})
            OVER stay, NULL) AS before
        FROM charted WINDOW stay AS (PARTITION BY stay_id ORDER BY time)
    )
    SELECT stay_id, min(CASE
        WHEN coalesce(verbal, before.verbal) = 0 THEN 15
        WHEN before.verbal = 0 THEN coalesce(eyes, 4) + coalesce(motor, 6) + verbal
        ELSE coalesce(eyes, before.eyes, 4) + coalesce(motor, before.motor, 6) + coalesce(verbal, before.verbal, 5)
    END) AS gcs
    FROM paired GROUP BY ALL
"""

_URINE = f"""
    SELECT stay_id, sum(if(item = {IRRIGANT_IN} AND number > 0, -1, 1) * round(100 * number)) / 100 AS urine
    FROM outputs JOIN first_days USING (stay_id) WHERE item IN {URINE} AND time BETWEEN in_time AND day_end GROUP BY ALL
"""

# Ventilated: two ventilator entries at most eight hours apart, with some of the first day between them.
_VENTILATED = f"""
    WITH entries AS (
        SELECT DISTINCT stay_id, time, in_time, day_end FROM charts JOIN first_days USING (stay_id)
        WHERE time BETWEEN in_time - INTERVAL 8 HOUR AND day_end + INTERVAL 8 HOUR AND text IS NOT NULL
            AND (item IN {VENTILATOR_SETTINGS} OR (item = {OXYGEN_DEVICE} AND lower(text) = 'ventilator')
                OR (item = {VENTILATOR_MODE} AND lower(text) != 'other/remarks')
                OR (item = {VENTILATOR_TYPE} AND lower(text) != 'other'))
    )
    SELECT stay_id FROM entries
    QUALIFY time >= in_time
        AND lag(time) OVER (PARTITION BY stay_id ORDER BY time) BETWEEN time - INTERVAL 8 HOUR AND day_end
"""

_SURGICAL = """
    SELECT stay_id FROM services JOIN first_days USING (visit_id)
    WHERE time < day_end AND (service ILIKE '%surg%' OR upper(service) = 'ORTHO')
"""

PARTS = {
    "wait": "WHEN wait < 10.2 THEN 5 WHEN wait < 297 THEN 3 WHEN wait < 1440 THEN 0 WHEN wait < 18708 THEN 2"
    " WHEN wait >= 18708 THEN 1",
    "age": "WHEN years < 24 THEN 0 WHEN years <= 53 THEN 3 WHEN years <= 77 THEN 6 WHEN years <= 89 THEN 9"
    " WHEN years >= 90 THEN 7",
    "coma": "WHEN gcs <= 7 THEN 10 WHEN gcs < 14 THEN 4 WHEN gcs = 14 THEN 3",
    "heart": "WHEN heart_max > 125 THEN 6 WHEN heart_min < 33 THEN 4 WHEN heart_max >= 107 THEN 3"
    " WHEN heart_max BETWEEN 89 AND 106 THEN 1",
    "pressure": "WHEN pressure_min < 20.65 THEN 4 WHEN pressure_min < 51 OR pressure_max > 143.44 THEN 3"
    " WHEN pressure_min < 61.33 THEN 2",
    "breaths": "WHEN breaths_min < 6 THEN 10 WHEN breaths_max > 44 THEN 9 WHEN breaths_max > 30 THEN 6"
    " WHEN breaths_max > 22 OR breaths_min < 13 THEN 1",
    "temperature": "WHEN celsius_max > 39.88 THEN 6"
    " WHEN celsius_min BETWEEN 33.22 AND 35.93 OR celsius_max BETWEEN 33.22 AND 35.93 THEN 4"
    " WHEN celsius_min < 33.22 THEN 3 WHEN celsius_min <= 36.39 OR celsius_max >= 36.89 THEN 2",
    "urine": "WHEN urine < 671.09 THEN 10 WHEN urine > 6896.8 THEN 8 WHEN urine <= 1426.99 THEN 5"
    " WHEN urine <= 2544.14 THEN 1",
    "ventilation": "WHEN stay_id IN (FROM ventilated) THEN 9",
    "admission": "WHEN upper(admission_type) != 'ELECTIVE' OR stay_id NOT IN (FROM surgical) THEN 6",
}

OASIS = f"""
    WITH first_days AS (
        SELECT visit_id, stay_id, in_time, in_time + INTERVAL 24 HOUR AS day_end, admission_type,
            date_diff('minute', admit_time, in_time) AS wait, year(in_time) - birth_year AS years
        FROM ({FIRST_STAYS}) JOIN visits USING (visit_id) WHERE in_time IS NOT NULL
    ), ventilated AS ({_VENTILATED}), surgical AS ({_SURGICAL})
    SELECT visit_id, ({" + ".join(f"CASE {limits} ELSE 0 END" for limits in PARTS.values())})::INTEGER AS oasis
    FROM first_days
    LEFT JOIN ({_VITALS}) USING (stay_id) LEFT JOIN ({_COMA}) USING (stay_id) LEFT JOIN ({_URINE}) USING (stay_id)
"""
