"""A disease's course through each admission: a hidden Markov chain, and the exact risk that follows from it.

The state at the end of a day is whether the patient is primed, and the age and strength of an active insult. The
next day's hazard depends on that state and on the patient's risk factors. Onset is documented in the morning and
discharge comes in the afternoon, so the 24-96 hours after the midnight that ends day d are days d+2 to d+4.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.random import Generator

from bench.records.synthetic.admissions import FIRST_DAY, Admissions
from bench.records.synthetic.arrays import Floats, Ints, Mask, chance, sigmoid
from bench.records.synthetic.diseases import Disease

PRIMED_ON_ARRIVAL, PRIMER, INSULT_ON_ARRIVAL, INSULT = 0.35, 0.12, 0.3, 0.14
HARM = (0.0, 0.2, 0.7, 1.0, 1.0)
"""The share of an insult's effect that falls on each of the five days after it."""
INSULT_ALONE, INSULT_WHEN_PRIMED, PRIMED_ALONE = 2.4, 5.2, 0.6
ON_ARRIVAL, NEVER_DATED = 0.04, 0.02
NEVER = 10**6

NO_INSULT = -1
STATES = list(product((False, True), range(NO_INSULT, len(HARM)), (False, True)))
"""Primed; days since the insult; whether the patient was primed before it."""
_PRIMED, _SINCE, _STRONG = (np.array(column) for column in zip(*STATES, strict=True))
_EFFECT = PRIMED_ALONE * _PRIMED + np.array([*HARM, 0])[_SINCE] * np.where(_STRONG, INSULT_WHEN_PRIMED, INSULT_ALONE)


def _transitions(primer: float, insult: float) -> Floats:
    """[state, next state]. Within a day, the primer comes before the insult."""
    matrix = np.zeros((len(STATES), len(STATES)))
    for row, (primed, since, strong) in enumerate(STATES):
        for now_primed, weight in ((True, primer), (primed, 1 - primer)):
            if NO_INSULT < since < len(HARM) - 1:
                matrix[row, STATES.index((now_primed, since + 1, strong))] += weight
            else:
                matrix[row, STATES.index((now_primed, 0, now_primed))] += weight * insult
                matrix[row, STATES.index((now_primed, NO_INSULT, False))] += weight * (1 - insult)
    return matrix


_DAILY = _transitions(PRIMER, INSULT)
_ARRIVAL = _transitions(PRIMED_ON_ARRIVAL, INSULT_ON_ARRIVAL)


@dataclass(frozen=True)
class Course:
    """`primer`, `insult` and `risk` are [admissions, days]; the others have a row for each admission."""

    primer: Mask
    insult: Mask
    risk: Floats
    """Of onset on days d+2 to d+4, for a patient who is still admitted and free of the disease when day d+1 ends."""
    onset: Ints
    """The day on which it is first documented: 0 if present on admission, or `NEVER`."""
    undated: Mask
    """The patient has it, but at most the discharge summary and the codes say so."""
    measured: Mask
    """Labs or charting show it. Otherwise only the notes do."""

    @property
    def occurred(self) -> Mask:
        return self.undated | (self.onset < NEVER)


def _risk_by_state(hazard: Floats, stays_on: Floats) -> Floats:
    """[admissions, states], by recursion backwards from the window's last day."""
    ahead = np.zeros_like(hazard)
    for _ in range(3):
        ahead = np.einsum("as,ts->at", hazard + (1 - hazard) * stays_on[:, None] * ahead, _DAILY)
    return ahead


def run(rng: Generator, admissions: Admissions, disease: Disease) -> Course:
    size, rows = len(admissions), np.arange(len(admissions))
    frailty = disease.baseline + disease.per_decade * (admissions.age - 65) / 10 + 0.3 * admissions.severity
    frailty += sum(effect * admissions.has[name] for name, effect in disease.factors.items())
    kind = rng.random(size)
    undated = kind > 1 - NEVER_DATED
    hazard = sigmoid(frailty[:, None] + _EFFECT) * ~undated[:, None]

    onset = np.where(kind < ON_ARRIVAL, 0, NEVER)
    state = np.full(size, STATES.index((False, NO_INSULT, False)))
    path = np.empty((size, admissions.last_day.max() + 1), dtype=np.int64)
    for day in range(path.shape[1]):
        at_risk = (day >= FIRST_DAY) & (day <= admissions.last_day) & (onset == NEVER)
        onset[at_risk & chance(rng, size, hazard[rows, state])] = day
        steps = (_DAILY if day else _ARRIVAL).cumsum(axis=1)[state]
        path[:, day] = state = (steps > rng.random((size, 1))).argmax(axis=1)
    return Course(
        primer=np.diff(_PRIMED[path], axis=1, prepend=False),
        insult=_SINCE[path] == 0,
        risk=_risk_by_state(hazard, admissions.stays_on)[rows[:, None], path],
        onset=onset,
        undated=undated,
        measured=chance(rng, size, 0.85),
    )
