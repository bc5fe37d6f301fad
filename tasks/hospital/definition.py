"""What defines a hospital-acquired outcome."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

Codes = Callable[[str, int], bool]
"""Whether a discharge code, given with its ICD version, is one of a set."""


def starting_with(icd9: Iterable[str] = (), icd10: Iterable[str] = ()) -> Codes:
    prefixes = {9: tuple(icd9), 10: tuple(icd10)}
    undotted = {version: tuple(code.replace(".", "").upper() for code in prefixes[version]) for version in prefixes}
    return lambda code, version: code.startswith(undotted[version])


@dataclass(frozen=True)
class Wording:
    """Further phrases for an outcome, which only `strict` reads. Braces give alternatives, as in the text rules."""

    rule: str
    """Its name in a chart review."""
    phrases: tuple[str, ...]
    needs: str = ""
    """A regular expression that the passage must match, for words that usually mean something else."""


@dataclass(frozen=True)
class OutcomeTerms:
    """How notes name an outcome. The singular of a phrase is enough."""

    phrases: tuple[str, ...]
    seeds: tuple[str, ...] = ()
    """Concepts of any terminology. Their descendants count too."""
    chronic: tuple[str, ...] = ()
    """Words that, next to a phrase, make it name a chronic disease instead."""
    wordings: tuple[Wording, ...] = ()
    misspelt: tuple[str, ...] = ()
    """Words whose likely misspellings count too."""
    other_senses: tuple[str, ...] = ()
    """Regular expressions for a passage in which the words mean something else."""

    def of_the_paper(self) -> "OutcomeTerms":
        return OutcomeTerms(self.phrases, self.seeds)


@dataclass(frozen=True)
class Dilution:
    """How `strict` passes over the results of a criterion that come from a diluted sample."""

    name: str
    draws: str
    """SQL for the `visit_id` and `time` of each such result, and its `words` for a chart review."""
    sql: str
    """The criterion's SQL without them."""


@dataclass(frozen=True)
class Criterion:
    """Evidence in structured tables."""

    column: str
    """Its column in `cohort --csv`."""
    tables: tuple[str, ...]
    sql: str
    """`visit_id` and `time` wherever it is met, and optionally `words`, the values for a chart review. It may read
    `admissions` and its own tables."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """For each kind of row that it cannot use, the FROM and WHERE clauses that find them."""
    lab_items: tuple[int, ...] = ()
    """Lab items that it needs beside those of the built-in outcomes."""
    dilution: Dilution | None = None


@dataclass(frozen=True, kw_only=True)
class Outcome:
    terms: OutcomeTerms
    codes: Codes
    criteria: tuple[Criterion, ...] = ()
    chronic_codes: Codes | None = None
    """Under `strict`, an admission with one of these leaves the cohort."""
    chronic_if_in_history: bool = False
    """Under `strict`, an admission whose notes place the outcome in the patient's past leaves the cohort."""
    check_lab_items: bool = True
    """Whether a lab item that has no result is refused."""
