"""What an outcome's file asks: when each prediction is made, of whom, and what must happen by when."""

from dataclasses import dataclass
from datetime import timedelta

from bench.core.records import VISIT_KINDS

from ..hospital.definition import OutcomeTerms
from .codes import CODE_KEYS, Code, Lab, read_codes, read_labs
from .settings import OutcomeFile, in_words

INDEXES = {
    "admission": "admission",
    "discharge": "discharge",
    "midnight": "each midnight of an admission",
    "visit": "the end of each visit",
}
DURING_A_STAY, AT_THE_END = ("admission", "midnight"), ("discharge", "visit")
FOLLOW_UPS = ("last contact", "complete", "discharge")
TIMING_KEYS = ("after", "gap", "horizon", "washout", "lookback", "stay_over")
KEYS = ("index", "visits", "min_age", "exclude", "death", "admission", "follow_up", "first", *TIMING_KEYS)
"""The settings that only a file with an `index` has."""
_TABLE_EXAMPLE = '{ icd10 = ["I50"] }'


@dataclass(frozen=True, kw_only=True)
class Question:
    """docs/outcomes.md describes each field, under the name of its setting."""

    index: str
    """A key of `INDEXES`, or `code`."""
    index_codes: tuple[Code, ...]
    visits: tuple[str, ...]
    after: timedelta
    min_age: float | None
    exclude: tuple[Code, ...]

    codes: tuple[Code, ...]
    labs: tuple[Lab, ...]
    terms: OutcomeTerms
    death: bool
    admission: str | None
    stay_over: timedelta | None

    gap: timedelta
    horizon: timedelta | None
    washout: timedelta | None
    first: bool
    follow_up: str
    lookback: timedelta | None

    @property
    def reads_notes(self) -> bool:
        """Whether the outcome is looked for in the notes."""
        return bool(self.terms.phrases or self.terms.seeds)

    def remarks(self) -> list[str]:
        """The definition, as a leaderboard states it."""
        index = INDEXES.get(self.index, "the index code")
        asked = f"{in_words(self.after)} after {index}" if self.after else f"at {index}"
        if self.index == "midnight" and self.after:
            asked = f"at {index}, from {in_words(self.after)} after it began"
        start = "the index code" if self.index == "code" else "the visit began"
        since = "" if self.lookback is None else f", back to {in_words(self.lookback)} before {start}"
        remarks = {
            f"The prediction is made {asked}.": True,
            f"An example reads its patient's notes that were known by then{since}.": True,
            f"An outcome within {in_words(self.gap)} of the prediction excludes the example.": self.gap,
            "Death before the outcome is a negative.": not self.death,
        }
        return [remark for remark, applies in remarks.items() if applies]


def read_terms(settings: OutcomeFile) -> OutcomeTerms:
    return OutcomeTerms(settings.texts("phrases", "delirium", r"[^*]*[^\W_][^*]*"), settings.texts("seeds", "C0011206"))


def _codes_of_table(settings: OutcomeFile, key: str) -> tuple[Code, ...]:
    codes = tuple(code for table in settings.tables(key, CODE_KEYS, _TABLE_EXAMPLE) for code in read_codes(table))
    if key in settings and not codes:
        raise settings.mistake(f"{key} lists no code", f"Write it as in {key} = {_TABLE_EXAMPLE}.")
    return codes


def _check(settings: OutcomeFile, asked: Question) -> None:
    in_stay, zero = asked.follow_up == "discharge", timedelta()
    events = asked.codes or asked.labs or asked.reads_notes or asked.death or asked.admission
    mistakes = {
        "it has no outcome": (
            not events and asked.stay_over is None,
            "Add codes, labs, phrases, death, admission or stay_over.",
        ),
        'stay_over and follow_up = "discharge" need a prediction during the stay': (
            (in_stay or asked.stay_over is not None) and asked.index not in DURING_A_STAY,
            'Set index to "admission" or "midnight".',
        ),
        "a next admission comes after the discharge": (in_stay and asked.admission, "Choose another follow_up."),
        "it has no horizon": (not asked.horizon and not in_stay, 'Add one, as in horizon = "30 days".'),
        "the horizon ends within the gap": (
            asked.horizon is not None and asked.horizon <= asked.gap,
            "Both count from the prediction, so make the horizon longer.",
        ),
        "every stay is that long by the time of the prediction": (
            asked.stay_over is not None and asked.stay_over - asked.after - asked.gap <= zero,
            "Make stay_over longer than `after` and the gap together.",
        ),
        'visits applies only to index = "visit"': ("visits" in settings and asked.index != "visit", "Remove it."),
    }
    for cause, (applies, remedy) in mistakes.items():
        if applies:
            raise settings.mistake(cause, remedy)


def read_question(settings: OutcomeFile) -> Question:
    by_code = isinstance(settings.values["index"], dict)
    index = "code" if by_code else str(settings.choice("index", INDEXES))
    codes, labs, terms = read_codes(settings), read_labs(settings), read_terms(settings)
    admission, stay_over = settings.choice("admission", ("any", "non-elective")), settings.duration("stay_over")
    # A death is recorded wherever it happens. To stop following only the survivors would overstate its risk.
    needs_contact = codes or labs or terms.phrases or terms.seeds or admission
    follow_up = "discharge" if stay_over is not None else "last contact" if needs_contact else "complete"
    question = Question(
        index=index,
        index_codes=_codes_of_table(settings, "index") if by_code else (),
        visits=settings.choices("visits", VISIT_KINDS) or (VISIT_KINDS if index == "visit" else ("inpatient",)),
        after=settings.duration("after") or timedelta(),
        min_age=settings.number("min_age", 120),
        exclude=_codes_of_table(settings, "exclude") + read_codes(settings, ("icd9", "icd10"), "chronic_"),
        codes=codes,
        labs=labs,
        terms=terms,
        death=settings.flag("death", False),
        admission=admission,
        stay_over=stay_over,
        gap=settings.duration("gap") or timedelta(),
        horizon=settings.duration("horizon"),
        washout=settings.duration("washout"),
        first=settings.flag("first", True),
        follow_up=settings.choice("follow_up", FOLLOW_UPS) or follow_up,
        lookback=settings.duration("lookback"),
    )
    _check(settings, question)
    return question
