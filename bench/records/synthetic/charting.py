"""ICU stays, labs, charted values and urine. They first show a disease on its day of onset, and never before."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.records.synthetic.arrays import (
    DAY,
    HOUR,
    MINUTE,
    Floats,
    Ints,
    Mask,
    chance,
    digits,
    minutes,
    named,
    spread,
    stack,
    table,
)
from bench.records.synthetic.diseases import ANEMIA, KIDNEY_INJURY, PRESSURE_INJURY, Disease
from bench.records.synthetic.hospital import Hospital

CREATININE, HEMOGLOBIN, FIRST_OTHER_LAB, OTHER_LABS = 50912, 51222, 50950, 30
IRRIGANT_IN, IRRIGANT_OUT = 227488, 227489
Item = tuple[int, int]
"""Its id in MetaVision and in CareVue."""
URINE, WEIGHT, STAGE, VENTILATOR = (226559, 40055), (226512, 762), (224631, 551), (223849, 720)
_STAGES = ("Red; unbroken", "Red, Unbroken", "Deep tissue injury", "Through Dermis ")
_NO_STAGES = ("Unable to assess; dressing not removed", "Other/Remarks", "Not applicable", "Not applicable")
"""In both, MetaVision's words alternate with CareVue's."""


class Vital(NamedTuple):
    item: Item
    mean: float
    per_severity: float
    spread: float
    low: float
    high: float
    unit: str | None = None


OASIS_VITALS = (
    Vital((220045, 211), 86, 9, 10, 30, 190, "bpm"),
    Vital((220181, 456), 78, -7, 9, 30, 160, "mmHg"),
    Vital((220210, 618), 19, 3, 4, 5, 55, "insp/min"),
    Vital((223761, 678), 98.4, 0.4, 0.9, 92, 106, "?F"),
    Vital((220739, 184), 4, -0.5, 0.4, 1, 4),
    Vital((223901, 454), 6, -0.7, 0.5, 1, 6),
    Vital((223900, 723), 5, -0.8, 0.6, 1, 5),
)
UNUSED_VITALS = tuple(Vital((229_900 + i, 8_900 + i), 50, 2, 12, 0, 100) for i in range(11))


@dataclass(frozen=True)
class Stays:
    """A row for each admission. Most have one ICU stay; some have none, and some return after `pause`."""

    any: Mask
    carevue: Mask
    twice: Mask
    start: Ints
    pause: Ints
    end: Ints
    first_id: Ints

    def id_at(self, visit: Ints, time: Ints) -> Ints:
        return self.first_id[visit] + (self.twice[visit] & (time > self.pause[visit]))

    def covers(self, visit: Ints, time: Ints) -> Mask:
        return self.any[visit] & (time >= self.start[visit]) & (time <= self.end[visit])


def icu_stays(hospital: Hospital, carevue: bool) -> Stays:
    admissions = hospital.admissions
    return Stays(
        any=hospital.chance(0.985),
        carevue=admissions.early_era & carevue,
        twice=hospital.chance(0.04) & (admissions.last_day > 2),
        start=admissions.admit + minutes(hospital.rng, len(admissions), 1, 150),
        pause=admissions.midnight + 2 * DAY + 13 * HOUR,
        end=admissions.discharge - 30 * MINUTE,
        first_id=2 * admissions.visit_id,
    )


def _shows(hospital: Hospital, disease: Disease) -> Mask:
    return (hospital.days_ill(disease) >= 0) & hospital.courses[disease.name].measured[hospital.visit]


def labs(hospital: Hospital) -> pa.Table:
    """visit, linked (whether the row carries its admission's id), item, time, number, unit."""
    admissions, rng, visit, size = hospital.admissions, hospital.rng, hospital.visit, len(hospital.day)
    first, everyone = hospital.day == 0, np.arange(len(admissions))
    time = np.where(first, admissions.admit[visit], hospital.day_start + minutes(rng, size, 4 * 60, 7 * 60))
    linked = ~first & hospital.daily_chance(0.98)

    usual = rng.integers(7, 12, len(admissions)) + 8 * admissions.has["chronic_kidney_disease"]
    rise = _shows(hospital, KIDNEY_INJURY) * (usual[visit] * rng.uniform(0.7, 1.4, size)).round()
    creatinine = (usual[visit] + rng.integers(-1, 2, size) + rise) / 10
    limit = np.select([admissions.pregnant, admissions.female], [11.0, 12.0], 13.0)[visit]
    hemoglobin = limit + np.where(_shows(hospital, ANEMIA), -rng.uniform(0.2, 3, size), rng.uniform(0, 2.5, size))

    def rows(item: int | Ints, number: Floats, unit: str, day: Ints | slice = slice(None)) -> pa.Table:
        columns = {"visit": visit[day], "linked": linked[day], "item": item, "time": time[day]}
        return table(columns | {"number": pa.array(number.round(1), from_pandas=True), "unit": unit})

    outpatient = {"visit": everyone, "linked": False, "item": CREATININE, "time": admissions.admit - 3 * DAY}
    spoiled = np.flatnonzero(hospital.daily_chance(0.01))
    day, other = spread(np.full(size, OTHER_LABS if hospital.real_size else 0))
    return stack(
        table(outpatient | {"number": usual / 10, "unit": "mg/dL"}),
        rows(CREATININE, creatinine, "mg/dL"),
        rows(HEMOGLOBIN, hemoglobin, "g/dL"),
        rows(CREATININE, np.full(len(spoiled), np.nan), "mg/dL", spoiled),
        rows(FIRST_OTHER_LAB + other, rng.gamma(9, 3, len(day)), "units", day),
    )


def _item(stays: Stays, item: Item, visit: Ints) -> Ints:
    return np.where(stays.carevue[visit], item[1], item[0])


def outputs(hospital: Hospital, stays: Stays) -> pa.Table:
    """visit, item, time, number: urine every four hours, and now and then a bladder irrigation."""
    day, turn = spread(np.full(len(hospital.day), 6))
    visit, time = hospital.visit[day], hospital.day_start[day] + (turn + 1) * 4 * HOUR
    oliguric = _shows(hospital, KIDNEY_INJURY) & (hospital.days_ill(KIDNEY_INJURY) < 2) & hospital.daily_chance(0.5)
    rate = np.where(oliguric[day], 0.2, hospital.rng.uniform(0.6, 1.7, len(day)))
    volume = np.ceil(4 * rate * hospital.admissions.weight[visit])
    urine = table({"visit": visit, "item": _item(stays, URINE, visit), "time": time, "number": volume})
    charted = stays.covers(visit, time)
    flushed = charted & ~stays.carevue[visit] & chance(hospital.rng, len(day), 0.005)
    irrigation = (
        table({"visit": visit[flushed], "item": item, "time": time[flushed], "number": 3000})
        for item in (IRRIGANT_IN, IRRIGANT_OUT)
    )
    return stack(urine.filter(charted), *irrigation)


def _chart(stays: Stays, item: Item, visit: Ints, time: Ints, **columns: object) -> pa.Table:
    return table({"visit": visit, "item": _item(stays, item, visit), "time": time, "error": False} | columns)


def _skin(hospital: Hospital, stays: Stays) -> pa.Table:
    visit, early = hospital.visit, stays.carevue[hospital.visit]
    time = np.where(hospital.day == 0, stays.start[visit], hospital.day_start + 10 * HOUR)
    words = 2 * hospital.rng.integers(2, size=len(visit)) + early
    ill, mistaken = _shows(hospital, PRESSURE_INJURY), ~early & hospital.daily_chance(0.003)
    text = pc.if_else(ill | mistaken, named(_STAGES, words), named(_NO_STAGES, words))
    rows = _chart(stays, STAGE, visit, time, text=text, error=mistaken & ~ill)
    return rows.filter(stays.any[visit] & (ill | mistaken | hospital.daily_chance(0.1)))


def charts(hospital: Hospital, stays: Stays) -> pa.Table:
    """visit, item, time, error, text, number, unit. Vitals are hourly at real size, else thrice on the first day."""
    admissions, rng = hospital.admissions, hospital.rng
    rounds, apart = ((stays.end - stays.start) // HOUR, HOUR) if hospital.real_size else (3, 6 * HOUR)
    visit, turn = spread(rounds * stays.any)
    time = stays.start[visit] + turn * apart
    parts = []
    for vital in OASIS_VITALS + (UNUSED_VITALS if hospital.real_size else ()):
        level = rng.normal(vital.mean + vital.per_severity * admissions.severity[visit], vital.spread)
        number = level.clip(vital.low, vital.high).round().astype(np.int64)
        parts.append(_chart(stays, vital.item, visit, time, text=digits(number), number=number, unit=vital.unit))
    vented = (admissions.has["respiratory_failure"] | (admissions.severity > 1))[visit]
    parts.append(_chart(stays, VENTILATOR, visit[vented], time[vented], text="CMV/ASSIST "))
    weighed = np.flatnonzero(stays.any)
    kilograms = admissions.weight[weighed]
    weights = _chart(stays, WEIGHT, weighed, stays.start[weighed], text=digits(kilograms), number=kilograms)
    return stack(*parts, weights, _skin(hospital, stays))
