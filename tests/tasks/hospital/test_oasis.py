import pytest

from tests.handmade_mimic import Hospital, at, visits_of

PLAIN = 3 + 6 + 6
"""Half an hour before the ICU, aged 60, and not for elective surgery."""


def charted(*entries):
    return lambda admission: [admission.chart(*entry) for entry in entries]


CASES = {
    "nothing charted": (charted(), 0),
    "a fast heart": (charted((2, 211, 126), (3, 220045, 30)), 6),
    "on the second day": (charted((24.6, 211, 126)), 0),
    "an impossible rate": (charted((2, 211, 300)), 0),
    "low pressure": (charted((2, 220052, 50)), 3),
    "slow breathing": (charted((2, 618, 5)), 10),
    "fever in Fahrenheit": (charted((2, 678, 104)), 6),
    "coma, with parts charted hours apart": (charted((2, 184, 1), (7, 454, 1)), 10),
    "parts too far apart": (charted((2, 184, 1), (8, 454, 1)), 4),
    "a breathing tube": (charted((2, 184, 1), (2, 454, 1), (2, 723, "1.0 ET/Trach")), 0),
    "little urine": (lambda admission: admission.urine(2, 300).urine(20, 371), 10),
    "ventilated": (charted((20, 720, "Assist Control"), (28, 506, 5)), 9),
    "one ventilator entry": (charted((2, 506, 5), (2, 720, "Assist Control")), 0),
    "entries over eight hours apart": (charted((2, 506, 5), (10.1, 506, 5)), 0),
}


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    hospital, ids = Hospital(tmp_path_factory.mktemp("oasis")), {}
    for name, (write, _) in CASES.items():
        write(admission := hospital.admit(noted=False))
        ids[name] = admission.id
    ids["elective surgery"] = hospital.admit(kind="ELECTIVE").add("SERVICES", at(0), "CSURG").id
    ids["over 89"] = hospital.admit(born="1850-03-01").id
    ids["no ICU stay"] = hospital.admit(icu=False).id
    visits = visits_of(hospital.cohort("hapi"))
    return {name: visits[visit]["oasis"] for name, visit in ids.items()}


@pytest.mark.parametrize("name", CASES)
def test_points_from_the_chart(scores, name):
    assert scores[name] == PLAIN + CASES[name][1]


def test_points_from_the_admission(scores):
    assert [scores[name] for name in ("elective surgery", "over 89", "no ICU stay")] == [PLAIN - 6, PLAIN + 1, None]
