"""An outcome's TOML file as a task. With an `index` it asks its own question, and without one that of `hapi`."""

import re
from pathlib import Path

from bench.core.registry import ALL, TASKS, outcome_card
from bench.core.task import Task

from .outcomes import acquired, question
from .outcomes.codes import CODE_KEYS
from .outcomes.settings import OutcomeFile
from .outcomes.task import IndexedOutcome

NAME = r"[a-z0-9][a-z0-9_-]{0,49}"
KEYS = ("name", "summary", "description", "phrases", "seeds", "labs", "icd9", "icd10", "chronic_icd9", "chronic_icd10")
INDEXED_KEYS = (*question.KEYS, *CODE_KEYS)


def _name(settings: OutcomeFile) -> str:
    name = settings.values.get("name", settings.path.stem.lower())
    if not isinstance(name, str) or not re.fullmatch(NAME, name):
        remedy = 'Set name to at most 50 lower-case letters, digits, - or _, as in name = "delirium".'
        raise settings.mistake(f"'{name}' cannot be a task's name", remedy)
    built_in = TASKS.built_in().get(name)
    if name == ALL or (built_in and not built_in.file.samefile(settings.path)):
        raise settings.mistake(f"the name '{name}' is taken", 'Set another, as in name = "delirium".')
    return name


def from_toml(path: Path) -> Task:
    settings = OutcomeFile.read(path)
    settings.check_keys({*KEYS, *INDEXED_KEYS, "check_codes"})
    card, check_codes = outcome_card(_name(settings), settings.values), settings.flag("check_codes", True)
    if "index" in settings:
        return IndexedOutcome(card, question.read_question(settings), check_codes)
    for key in sorted(settings.values.keys() - {*KEYS, "check_codes"}):
        raise settings.mistake(
            f"{key} needs an index, which says when each prediction is made",
            'Add one, as in index = "visit".',
        )
    return acquired.read_outcome(card, settings, check_codes)
