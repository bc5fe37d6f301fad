"""The text of the notes. It often states the patient's hidden state, but not always, and sometimes wrongly."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.records.synthetic.arrays import Floats, Ints, Mask, chance, date_text, joined, only, say
from bench.records.synthetic.conditions import CONDITIONS
from bench.records.synthetic.diseases import DISEASES, Disease
from bench.records.synthetic.hospital import Hospital
from bench.records.synthetic.routine import REMARKS, routine

EXPOSURE_STATED, EXPOSURE_MISSTATED, COPIED_FORWARD = 0.9, 0.015, 0.1
DECOY = 0.004
OLD_AGE = 75
ADDENDUM = "Addendum: Follow-up with Dr. [**Last Name (STitle) 88**] was moved to [**3-14**]."
_FAMILY = ("Noncontributory.", "Father had coronary artery disease.", "Mother with diabetes.", "Sister has HTN.")


def _wrapped(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, r"([^\n]{66,74}) ", "\\1\n")


def _any_of(hospital: Hospital, size: int, phrases: tuple[str, ...]) -> pa.Array:
    return say(hospital.rng, np.ones(size, dtype=bool), phrases)


def _remarks(hospital: Hospital, size: int) -> pa.Array:
    return joined(_any_of(hospital, size, REMARKS[::2]), _any_of(hospital, size, REMARKS[1::2]))


def bulk(hospital: Hospital, size: int, characters: int) -> pa.Array | str:
    return joined("\n", routine(hospital.rng, size, characters)) if hospital.real_size else ""


def _problems(hospital: Hospital, visit: Ints, stated: float | Floats, acute: bool, denied: float = 0) -> pa.Array:
    """Each row's acute or lasting conditions, and denials of some that it lacks."""
    rng, parts = hospital.rng, []
    for condition in CONDITIONS:
        if (condition.kind == "acute") == acute:
            has = hospital.admissions.has[condition.name][visit]
            words = [phrase[0].upper() + phrase[1:] for phrase in condition.words]
            parts.append(say(rng, has & chance(rng, len(visit), stated), words, "{}. "))
            parts.append(say(rng, ~has & chance(rng, len(visit), denied), condition.words, "No {}. "))
    return joined(*parts)


def _history(hospital: Hospital) -> pa.Array:
    admissions, size = hospital.admissions, len(hospital.admissions)
    return joined(
        "\nPast Medical History:\n",
        _problems(hospital, np.arange(size), 0.6, acute=False),
        only(admissions.dialysis, "ESRD on hemodialysis. "),
        only(admissions.past_anemia, "Anemia. "),
        "\nFamily History:\n",
        _any_of(hospital, size, _FAMILY),
    )


def _exposures(hospital: Hospital, disease: Disease) -> pa.Array:
    rng, course, parts = hospital.rng, hospital.courses[disease.name], []
    quiet = np.ones(len(hospital.day), dtype=bool)
    for happened, phrases in ((course.primer, disease.primers), (course.insult, disease.insults)):
        today = happened[hospital.visit, hospital.day]
        stated = hospital.daily_chance(np.where(today, EXPOSURE_STATED, EXPOSURE_MISSTATED))
        parts.append(say(rng, stated, phrases))
        quiet &= ~today & ~stated
    return joined(*parts, say(rng, quiet & hospital.daily_chance(0.15), disease.all_clear))


def _findings(hospital: Hospital, disease: Disease) -> pa.Array:
    days_ill, measured = hospital.days_ill(disease), hospital.courses[disease.name].measured[hospital.visit]
    stated = ((days_ill >= 0) & hospital.daily_chance(0.5)) | ((days_ill == 0) & ~measured)
    return joined(
        say(hospital.rng, stated, disease.names, "Patient has {}. "),
        say(hospital.rng, (days_ill < 0) & hospital.daily_chance(DECOY), disease.decoys),
    )


def daily_notes(hospital: Hospital) -> pa.Array:
    """The note of each day. The first of an admission opens with the patient's history."""
    admissions, visit, first = hospital.admissions, hospital.visit, hospital.day == 0
    size = len(visit)
    opening = joined(
        pc.if_else(admissions.age >= OLD_AGE, "Elderly ", "Pleasant "),
        pc.if_else(admissions.female, "woman", "man"),
        " from [**Hospital1 18**].",
        _history(hospital),
    )
    stated = np.where(first, 0.7, 0.3)
    problems = joined(_problems(hospital, visit, stated, True, 0.005), _problems(hospital, visit, stated / 2, False))
    events = joined(*(_exposures(hospital, disease) for disease in DISEASES))
    yesterday = events.take(np.arange(size) - ~first)
    body = joined(
        problems,
        events,
        only(~first & hospital.daily_chance(COPIED_FORWARD), yesterday),
        *(_findings(hospital, disease) for disease in DISEASES),
        _remarks(hospital, size),
    )
    text = joined(only(first, joined(opening, "\n").take(visit)), "Assessment:\n", body)
    return joined(_wrapped(text), bulk(hospital, size, 1_600))


def _course_of_stay(hospital: Hospital) -> pa.Array:
    size = len(hospital.admissions)
    everyone = np.arange(size)
    complications = (
        say(hospital.rng, hospital.courses[one.name].occurred & hospital.chance(0.75), one.names, "Treated for {}. ")
        for one in DISEASES
    )
    return joined(
        "# Issues: ",
        _problems(hospital, everyone, 0.8, acute=True, denied=0.03),
        *complications,
        _problems(hospital, everyone, 0.65, acute=False, denied=0.02),
        _remarks(hospital, size),
    )


def discharge_summaries(hospital: Hospital) -> pa.Array:
    """Their diagnosis section repeats the codes, as real ones nearly do. A few have no hospital course heading."""
    admissions, size = hospital.admissions, len(hospital.admissions)
    headings = ("Brief Hospital Course:",) * 16 + ("HOSPITAL COURSE:",) * 3 + ("History of Present Illness:",)
    diagnoses = (only(hospital.coded[condition.name], f"{condition.words[0]}\n") for condition in CONDITIONS)
    head = joined(
        "Admission Date: [**",
        date_text(admissions.admit),
        "**]\nService: MEDICINE\nAttending: [**First Name3 (LF) 207**]",
        _history(hospital),
        "\n\n",
        say(hospital.rng, np.ones(size, dtype=bool), headings, "{}\n"),
        _course_of_stay(hospital),
    )
    return joined(
        _wrapped(head),
        bulk(hospital, size, 2_500),
        "\n\nDischarge Diagnosis:\n",
        *diagnoses,
        "\nDischarge Condition:\n",
        pc.if_else(admissions.died, "Expired", "Stable"),
        bulk(hospital, size, 6_000),
    )


def clinic_records(hospital: Hospital) -> pa.Array:
    """An n2c2 record for each admission."""
    admissions, size = hospital.admissions, len(hospital.admissions)
    everyone = np.arange(size)
    text = joined(
        "\n\n\nRecord date: ",
        date_text(admissions.admit),
        "\n\nFamily History:\n",
        _any_of(hospital, size, _FAMILY),
        "\n\nAssessment:\n",
        _problems(hospital, everyone, 0.7, acute=False, denied=0.03),
        _problems(hospital, everyone, 0.7, acute=True),
        _remarks(hospital, size),
    )
    return joined(_wrapped(text), bulk(hospital, size, 3_500), "\n")


def wrong_patient(hospital: Hospital, where: Mask) -> pa.Array:
    """Notes that were filed in error."""
    return say(hospital.rng, where, [disease.names[0] for disease in DISEASES], "Patient has {}.").filter(where)
