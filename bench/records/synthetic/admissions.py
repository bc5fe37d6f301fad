"""Patients and their admissions, with everything that is drawn before the course of a disease."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from bench.records.synthetic.arrays import (
    DAY,
    HOUR,
    YEAR,
    Floats,
    Ints,
    Mask,
    chance,
    minutes,
    one_of,
    sigmoid,
    spread,
)
from bench.records.synthetic.conditions import CONDITIONS

FIRST_PATIENT = 10_001
VISITS = (0.36, 0.32, 0.18, 0.09, 0.05)
"""The shares of patients with one to five admissions."""
FIRST_DAY = 3
"""From this day on (the day of arrival is 0), each day may bring discharge or a hospital-acquired disease."""
RACES = {"WHITE": 0.62, "BLACK/AFRICAN AMERICAN": 0.17, "HISPANIC OR LATINO": 0.1, "ASIAN": 0.07, "UNKNOWN": 0.04}
INSURERS = {"Medicare": 0.5, "Private": 0.33, "Medicaid": 0.17}


@dataclass(frozen=True)
class Admissions:
    """One row for each admission, by patient and time."""

    patient_id: Ints
    visit_id: Ints
    number: Ints
    """How many admissions the patient had before."""
    female: Mask
    age: Floats
    race: pa.Array
    insurance: pa.Array
    early_era: Mask
    """Charted in CareVue (MIMIC-III), or coded in ICD-9 (MIMIC-IV)."""
    weight: Floats
    admit: Ints
    discharge: Ints
    last_day: Ints
    stays_on: Floats
    """The probability, each day from `FIRST_DAY`, of not being discharged."""
    severity: Floats
    elective: Mask
    died: Mask
    pregnant: Mask
    dialysis: Mask
    past_anemia: Mask
    has: dict[str, Mask]

    def __len__(self) -> int:
        return len(self.visit_id)

    @property
    def is_last(self) -> Mask:
        return _is_last(self.number)

    @property
    def midnight(self) -> Ints:
        """The start of the day of arrival."""
        return self.admit // DAY * DAY


def _is_last(number: Ints) -> Mask:
    return np.append(number[1:] == 0, True)


def _conditions(rng: Generator, patient: Ints, number: Ints, age: Floats, severity: Floats) -> dict[str, Mask]:
    size, first = len(patient), np.arange(len(patient)) - number
    burden = (rng.normal(0, 0.9, size) + (age - 65) / 25)[first]
    has: dict[str, Mask] = {}
    for condition in CONDITIONS:
        logit = np.log(condition.share / (1 - condition.share)) - 0.4 + 1.3 * has.get(condition.follows, 0)
        if condition.kind == "acute":
            has[condition.name] = chance(rng, size, sigmoid(logit + 0.9 * severity))
        else:
            begins = chance(rng, size, sigmoid(logit + burden) * np.where(number, 0.2, 1))
            so_far = np.cumsum(begins)
            has[condition.name] = so_far > (so_far - begins)[first]
    return {name: present & (age >= 18) for name, present in has.items()}


def admit(rng: Generator, start: int, patients: int, newborns: float) -> Admissions:
    """The admissions of the patients numbered from `start`."""
    newborn = chance(rng, patients, newborns)
    patient, number = spread(np.where(newborn, 1, 1 + rng.choice(len(VISITS), patients, p=VISITS)))
    size, first = len(patient), np.arange(len(patient)) - number
    severity = 0.5 * rng.normal(size=patients)[patient] + 0.85 * rng.normal(size=size)
    stays_on = sigmoid(1.55 + 0.2 * severity.clip(-2, 2))
    last_day = np.where(chance(rng, size, 0.015), 1, FIRST_DAY - 1 + rng.geometric(1 - stays_on))

    until_next = last_day + rng.integers(30, 500, size)
    elapsed = np.cumsum(until_next) - until_next
    elapsed -= elapsed[first]
    midnight = (rng.integers(131 * 365, 220 * 365, patients)[patient] + elapsed) * DAY
    age = np.where(newborn, 0, rng.normal(64, 16, patients).clip(19, 97))[patient] + elapsed * DAY / YEAR
    female = chance(rng, patients, 0.46)[patient]
    has = _conditions(rng, patient, number, age, severity)
    return Admissions(
        patient_id=FIRST_PATIENT + start + patient,
        visit_id=100_001 + (start + patient) * len(VISITS) + number,
        number=number,
        female=female,
        age=age,
        race=one_of(rng, patients, RACES).take(patient),
        insurance=one_of(rng, patients, INSURERS).take(patient),
        early_era=chance(rng, patients, 0.5)[patient],
        weight=np.where(newborn, 3.4, rng.normal(80, 16, patients).clip(42, 160).round(1))[patient],
        admit=midnight + minutes(rng, size, 10, 21 * 60),
        discharge=midnight + last_day * DAY + 14 * HOUR + minutes(rng, size, 0, 300),
        last_day=last_day,
        stays_on=stays_on,
        severity=severity,
        elective=chance(rng, size, sigmoid(-1.8 - severity)),
        died=_is_last(number) & chance(rng, size, sigmoid(-2.5 + severity + 2.5 * (last_day == 1))),
        pregnant=female & (age >= 18) & (age < 42) & chance(rng, size, 0.2),
        dialysis=has["chronic_kidney_disease"] & chance(rng, patients, 0.12)[patient],
        past_anemia=chance(rng, patients, 0.03)[patient],
        has=has,
    )
