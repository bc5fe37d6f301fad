"""MIMIC's item ids. Those under 220000 are CareVue's, and the others MetaVision's and MIMIC-IV's."""

from bench.records.sources import mimic_items


class Items(tuple[int, ...]):
    """A list of items that is written into SQL as `(1, 2, 3)`."""

    def __str__(self) -> str:
        return f"({', '.join(map(str, self))})"


CREATININE = Items(mimic_items.LABS["creatinine"])
HEMOGLOBIN = Items(mimic_items.LABS["hemoglobin"])

IRRIGANT_IN = 227488
URINE = Items([
    40055, 43175, 40069, 40094, 40715, 40473, 40085, 40057, 40056, 40405, 40428, 40086, 40096, 40651,
    226559, 226560, 226561, 226584, 226563, 226564, 226565, 226567, 226557, 226558, 227489, IRRIGANT_IN,
])  # fmt: skip

WEIGHT = Items(mimic_items.VITALS["weight"])
ULCER_STAGE = Items([551, 552, 553, 224631, *range(224965, 224972), 227618, 227619, *range(228813, 228823)])

GCS_EYES = Items(mimic_items.VITALS["gcs eyes"])
GCS_MOTOR = Items(mimic_items.VITALS["gcs motor"])
GCS_VERBAL = Items(mimic_items.VITALS["gcs verbal"])
GCS = Items([*GCS_EYES, *GCS_MOTOR, *GCS_VERBAL])
HEART_RATE = Items(mimic_items.VITALS["heart rate"])
MEAN_PRESSURE = Items(mimic_items.VITALS["mean pressure"])
RESPIRATORY_RATE = Items(mimic_items.VITALS["respiratory rate"])
CELSIUS = Items(mimic_items.CELSIUS)
FAHRENHEIT = Items(mimic_items.FAHRENHEIT)
VITALS = Items([*HEART_RATE, *MEAN_PRESSURE, *RESPIRATORY_RATE, *CELSIUS, *FAHRENHEIT])

VENTILATOR_MODE, VENTILATOR_TYPE, OXYGEN_DEVICE = 720, 223848, 467
VENTILATOR_SETTINGS = Items([
    1, 60, 218, 221, 223, 436, 437, 444, 445, 448, 449, 450, 501, 502, 503, 505, 506, 535, 543, 639, 654, 667, 668,
    669, 670, 671, 672, 681, 682, 683, 684, 686, 1211, 1340, 1486, 1600, 1655, 2000, 3459, 5865, 5866,
    220339, 223849, 224419, 224684, 224685, 224686, 224687, 224695, 224696, 224697, 224700, 224701, 224702, 224705,
    224706, 224707, 224709, 224738, 224746, 224747, 224750, 226873, 227187,
])  # fmt: skip

# Every built-in outcome asks for the same items of a table, so that each file is scanned once for all of them.
SCANNED = {
    "labs": (*CREATININE, *HEMOGLOBIN),
    "outputs": tuple(URINE),
    "charts": (
        *(*WEIGHT, *ULCER_STAGE, *GCS, *VITALS),
        *(VENTILATOR_MODE, VENTILATOR_TYPE, OXYGEN_DEVICE, *VENTILATOR_SETTINGS),
    ),
}
