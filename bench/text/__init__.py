"""Clinical text: sections, sentences, concepts and their ConText attributes, a whole batch of notes at a time.

Each name is imported on first use, so that `Flag` and `rules_key` load neither NumPy nor Arrow.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .annotations import Annotations as Annotations
    from .annotations import annotate as annotate
    from .annotations import stream_mentions as stream_mentions
    from .arrays import concept_ids as concept_ids
    from .flags import Flag as Flag
    from .mentions import find_mentions as find_mentions
    from .rules import rules_key as rules_key
    from .sections import find_sections as find_sections
    from .terminologies import load_terminology as load_terminology
    from .terminology import Terminology as Terminology
    from .words import clean as clean
    from .words import letters_only as letters_only
    from .words import split_words as split_words
else:
    _HOMES = {
        "annotations": ("Annotations", "annotate", "stream_mentions"),
        "arrays": ("concept_ids",),
        "flags": ("Flag",),
        "mentions": ("find_mentions",),
        "rules": ("rules_key",),
        "sections": ("find_sections",),
        "terminologies": ("load_terminology",),
        "terminology": ("Terminology",),
        "words": ("clean", "letters_only", "split_words"),
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
