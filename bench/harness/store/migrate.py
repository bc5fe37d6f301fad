"""Reads what earlier releases stored. No other module knows how their files were laid out.

Files are upgraded as they are read and never rewritten, so an old store opens even if it is read-only.
Format 1 is that of releases 0.1.0 and 0.2.0. So that its models give the same risks, `TrainingLayout.is_format_1`
keeps their way of reading new data, and `models/classic/format_1.py` their `tfidf-lr`.
"""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.utils.serialise import read_json

Stored = dict[str, Any]

FORMAT_1_RULES = Path(__file__).with_name("format-1-rules.toml")
"""The built-in text rules that every row of format 1 was trained under. Later rows keep a copy of their own."""
FORMAT_1_MODELS = {"bench.models.tfidf_lr:TfidfLogisticRegression": "bench.models.classic.format_1:StoredTfidf"}
"""For a model that now reads other inputs, the class that predicts with its fits of format 1."""


def manifest(stored: Stored) -> Stored:
    if "format" in stored:
        return stored
    ids = {"content_id": stored["data"][:8], "origin_id": stored["origin"][:8]}
    return stored | {
        "metadata": stored["head"] | ids | {"public": stored["head"]["source_kind"] == "codiesp"},
        "ground_truth": [stored["answers"]],
        "read_options": _read_options(stored["flags"]),
        "rows": {name: _row(name, row) for name, row in stored["rows"].items()},
    }


def _row(name: str, stored: Stored) -> Stored:
    """A row of format 1 had one fold, whose fields stood in the row itself. It could read only notes."""
    stored = stored | {"target": FORMAT_1_MODELS.get(stored["target"], stored["target"])}
    folds = [stored] if stored["fits"] else []
    return stored | {"model": name, "folds": folds, "reads": None if stored["control"] else "notes"}


def _read_options(flags: str) -> Stored:
    """Format 1 kept the reading options only in the board's command line. An export has none."""
    options = list(pairwise(shlex.split(flags)))
    columns = dict(value.split("=", 1) for option, value in options if option == "--column")
    last = dict(options)
    return {"columns": columns, "date_order": last.get("--date-order"), "encoding": last.get("--encoding", "utf-8")}


def cohort_info(stored: Stored) -> Stored:
    if "layout" in stored:
        return stored
    flat: Stored = stored | stored["head"]
    return flat | {"layout": flat}


def ground_truth(stored: Stored) -> Stored:
    """Format 1 had no column `person`: each patient id was one person."""
    return {"person": stored["patient_id"]} | stored


def fit_report(stored: Stored) -> Stored:
    """0.1.0 did not record which rules chose the thresholds."""
    return {"scoring": 1} | stored


def known_words(featurisers: Mapping[str, Path], by_concepts: bool) -> list[str]:
    """No profile of the training notes was kept, so a row's vocabularies stand in: of words, or else of tokens."""
    for names in ({"words"} if by_concepts else {"words", "observations", "mentions"}), {"encoder"}:
        files = [folder / "learned" / "vocabulary.json" for name, folder in featurisers.items() if name in names]
        if files:
            return [term for file in files for term in read_json(file)]
    return []


def export(stored: Stored) -> Stored:
    if stored["format"] > 1:
        return stored
    labels = {"label_names": stored["manifest"]["head"]["label_names"]}
    return {"texts_hash": ""} | stored | {"layout": stored["facts"] | labels}


@contextmanager
def model_files(target: str, folder: Path) -> Iterator[Path]:
    """A fit's own files, as its model now reads them.

    A built-in model's trees were XGBoost's own files. The `history-xgboost` of 0.1.0 also lacks the third of its
    models, which is the same as giving that one no share.
    """
    boosters = sorted(folder.glob("*.ubj"))
    if not (boosters and target.startswith("bench.models.")):
        yield folder
        return

    from safetensors.numpy import load_file, save_file

    from bench.learn.forest import Forest, save_forests
    from bench.learn.load_xgboost import xgboost

    name = "features.safetensors"
    state = load_file(folder / name)
    if target == "bench.models.history_xgboost:HistoryXgboost" and "share" not in state:
        zero, none = (state["weight"].T * 0).copy(), state["bias"] * 0
        state |= {"strength": zero, "by_rank": zero[:, :0].copy(), "rank_bias": none, "share": none}
    with TemporaryDirectory() as copy:
        save_file(state, Path(copy, name))
        trees = (xgboost.Booster({"nthread": 1}, model_file=bytearray(file.read_bytes())) for file in boosters)
        save_forests(Path(copy), [*map(Forest.of, trees)])
        yield Path(copy)


def published_board(stored: Stored) -> Stored:
    """A published board of format 1, with as much as the index and the HTML page need. Its figures stay as files."""
    if stored["format"] != 1:
        return stored

    def divisions(kind: str) -> list[Stored]:
        return [own | {"groups": [g | {"best": g["leader"] or {}} for g in own["groups"]]} for own in stored[kind]]

    head, possible = stored["head"], stored["best_possible"]
    return stored | {
        "format": 2,
        "metadata": head | {"flow": {step["rule"]: step for step in head["flow"]}},
        "rows": [_published_row(row) for row in stored["rows"]],
        "people": stored["patients"],
        "enough": True,
        "best": stored["leader"],
        "best_possible": possible and {"scores": possible["scores"], "gap": possible["leader"] or {}},
        "subgroups": divisions("subgroups"),
        "subsets": divisions("sensitivity"),
        "curves": [],
    }


def _published_row(stored: Stored) -> Stored:
    return stored | {
        "row": stored,
        "scores": stored["scores"] or {},
        "each_label": stored["each_label"] or {},
        "differences": {stored["ablation_of"]: stored["difference"]} if stored["difference"] else {},
        "clusters": stored["clusters"] and stored["clusters"] | {"transitions": []},
        "epochs": {},
    }
