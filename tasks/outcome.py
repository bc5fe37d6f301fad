"""A hospital-acquired outcome that a user defines in a TOML file. It runs on the same rules as `hapi`."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import UserError, unknown_name
from bench.core.registry import TASKS
from bench.core.task import Task, TaskCard

from .hospital.criteria import LABS_OF_ADMISSIONS
from .hospital.definition import Criterion, Outcome, OutcomeTerms, starting_with
from .hospital.items import Items
from .hospital.task import HospitalAcquired

LARGEST_FILE = 1 << 20
NAME = r"[a-z0-9][a-z0-9_-]{0,49}"
# A dot follows only a whole category. Without its zero and its dot, 038.9 would be another code: 389.
ICD9 = r"\d\d|V\d|E\d\d?|(\d{3}|V\d\d|E\d{3})(\.?\d{1,2})?"
ICD10 = r"[A-Z]\d?|[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?"
KEYS = ("name", "summary", "phrases", "seeds", "icd9", "icd10", "chronic_icd9", "chronic_icd10", "labs")
LIMITS = {"below": "<", "above": ">"}
LAB_EXAMPLE = "labs = [{ items = [50983], below = 125 }]"


class _UserOutcome(HospitalAcquired):
    def __init__(self, card: TaskCard, outcome: Outcome) -> None:
        self.card, self.outcome = card, outcome


@dataclass(frozen=True)
class _OutcomeFile:
    path: Path
    values: Mapping[str, Any]

    def check_keys(self, values: Mapping[str, Any], known: tuple[str, ...], within: str) -> None:
        for key in values:
            if key not in known:
                raise unknown_name(f"setting in {within}{self.path}", key, known)

    def name(self) -> str:
        name = self.values.get("name", self.path.stem.lower())
        if not isinstance(name, str) or not re.fullmatch(NAME, name):
            raise UserError(
                f"{self.path}: '{name}' cannot be a task's name.",
                'Set name to at most 50 lower-case letters, digits, - or _, as in name = "delirium".',
            )
        if name == "all" or name in TASKS.built_in():
            raise UserError(f"{self.path}: the name '{name}' is taken.", 'Set another, as in name = "delirium".')
        return name

    def texts(self, key: str, example: str, pattern: str = r".*[^\W_].*") -> tuple[str, ...]:
        texts = self.values.get(key, [])
        texts = [texts] if isinstance(texts, str) else texts
        remedy = f'Write it as in {key} = ["{example}"].'
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise UserError(f"{self.path}: {key} is not a list of quoted texts.", remedy)
        for text in texts:
            if not re.fullmatch(pattern, text.strip(), re.IGNORECASE):
                raise UserError(f"{self.path}: '{text}' cannot be one of the {key}.", remedy)
        return tuple(text.strip() for text in texts)

    def codes(self, prefix: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.texts(f"{prefix}icd9", "293.0", ICD9), self.texts(f"{prefix}icd10", "F05", ICD10)

    def _lab(self, lab: object) -> tuple[Items, str]:
        """A rule's items, and the SQL condition that a result is past one of its limits."""
        remedy = f"Write it as in {LAB_EXAMPLE}."
        if not isinstance(lab, dict):
            raise UserError(f"{self.path}: labs is not a list of tables.", remedy)
        self.check_keys(lab, ("items", *LIMITS), "the labs of ")
        items: list[Any] = lab["items"] if isinstance(lab.get("items"), list) else [lab.get("items")]
        if not items or not all(type(item) is int and 0 < item < 2**31 for item in items):
            raise UserError(f"{self.path}: a lab's items are not a list of item ids.", remedy)
        limits = {side: lab[side] for side in LIMITS if side in lab}
        if not limits or not all(type(limit) in (int, float) and math.isfinite(limit) for limit in limits.values()):
            raise UserError(f"{self.path}: a lab needs a number as its limit 'below' or 'above'.", remedy)
        if limits.get("below", -math.inf) > limits.get("above", math.inf):
            raise UserError(f"{self.path}: every result is past a lab's limits.", "Make 'below' less than 'above'.")
        past = " OR ".join(f"number {LIMITS[side]} '{limit!r}'::DOUBLE" for side, limit in limits.items())
        return Items(items), f"item IN {Items(items)} AND ({past})"

    def criteria(self) -> tuple[Criterion, ...]:
        given = self.values.get("labs", [])
        labs = [self._lab(lab) for lab in (given if isinstance(given, list) else [given])]
        if not labs:
            return ()
        items = Items(item for items, _ in labs for item in items)
        sql = f"SELECT visit_id, time FROM {LABS_OF_ADMISSIONS} WHERE {' OR '.join(past for _, past in labs)}"
        unusable = {"lab results with no number": f"FROM labs WHERE item IN {items} AND number IS NULL"}
        return (Criterion("lab_time", ("labs",), sql, unusable, items),)


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"The file {path} does not exist.", "Check the path given to --task.")
    if path.stat().st_size > LARGEST_FILE:
        raise UserError(f"{path} is past the limit of {LARGEST_FILE:,} bytes.", "Give long lists as a --terminology.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path} is not TOML: {error}.", 'Put texts in straight quotes: phrases = ["delirium"].'
        ) from None


def from_toml(path: Path) -> Task:
    file = _OutcomeFile(path, _read(path))
    file.check_keys(file.values, KEYS, "")
    name = file.name()
    chronic = file.codes("chronic_")
    outcome = Outcome(
        terms=OutcomeTerms(file.texts("phrases", "delirium", r"[^*]*[^\W_][^*]*"), file.texts("seeds", "C0011206")),
        criteria=file.criteria(),
        codes=starting_with(*file.codes("")),
        chronic_codes=starting_with(*chronic) if any(chronic) else None,
    )
    if not (outcome.terms.phrases or outcome.terms.seeds or outcome.criteria):
        raise UserError(f"{path} gives nothing that could date an onset.", "Add phrases, seeds or labs.")
    summary = str(file.values.get("summary", f"Forecast hospital-acquired {name} 24 to 96 hours ahead"))
    return _UserOutcome(TaskCard(name=name, summary=summary, sources=("mimic3", "mimic4"), main=False), outcome)
