"""One block of patients with all their hidden state. Every format is written from this."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bench.records.synthetic import course
from bench.records.synthetic.admissions import Admissions, admit
from bench.records.synthetic.arrays import DAY, Floats, Ints, Mask, chance, spread
from bench.records.synthetic.conditions import ACUTE_RENAL_FAILURE, CONDITIONS
from bench.records.synthetic.diseases import DISEASES, KIDNEY_INJURY, Disease

CODED = 0.78
"""The probability that a condition which the patient has is coded."""
STRAY_CODE = 0.15
"""The probability of a code for a condition that the patient lacks, as a multiple of the condition's share."""


@dataclass(frozen=True)
class Hospital:
    rng: Generator
    real_size: bool
    admissions: Admissions
    courses: dict[str, course.Course]
    code_chance: dict[str, Floats]
    """For each condition and disease, the probability that the admission has its code."""
    coded: dict[str, Mask]
    visit: Ints
    """With `day`, one row for each day of each admission."""
    day: Ints

    @property
    def day_start(self) -> Ints:
        return self.admissions.midnight[self.visit] + self.day * DAY

    def chance(self, probability: float | Floats) -> Mask:
        """For each admission, True with this probability."""
        return chance(self.rng, len(self.admissions), probability)

    def daily_chance(self, probability: float | Floats) -> Mask:
        return chance(self.rng, len(self.day), probability)

    def days_ill(self, disease: Disease) -> Ints:
        """For each day, the days since onset. Negative before it."""
        return self.day - self.courses[disease.name].onset[self.visit]

    def open_midnights(self, disease: Disease) -> Mask:
        """The days whose final midnight is an example: 24 hours later the patient is still admitted and not yet ill."""
        still_here = self.day + 2 <= self.admissions.last_day[self.visit]
        return (self.day >= 1) & still_here & (self.days_ill(disease) <= -2)

    def onset_ahead(self, disease: Disease) -> Mask:
        """The label of each of the `open_midnights`: whether the disease begins 24 to 96 hours after it."""
        return self.days_ill(disease) >= -4


def simulate(seed: int, start: int, patients: int, real_size: bool = False, newborns: float = 0.0) -> Hospital:
    rng = np.random.default_rng([seed, start])
    admissions = admit(rng, start, patients, newborns)
    courses = {disease.name: course.run(rng, admissions, disease) for disease in DISEASES}
    code_chance: dict[str, Floats] = {
        condition.name: np.where(admissions.has[condition.name], CODED, STRAY_CODE * condition.share)
        for condition in CONDITIONS
    } | {name: np.where(one.occurred, CODED, 0) for name, one in courses.items()}
    coded = {name: chance(rng, len(admissions), probability) for name, probability in code_chance.items()}
    code_chance[ACUTE_RENAL_FAILURE] = code_chance[KIDNEY_INJURY.name]
    return Hospital(rng, real_size, admissions, courses, code_chance, coded, *spread(admissions.last_day + 1))
