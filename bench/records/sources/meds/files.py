"""The files of a MEDS dataset, under the names that the `meds` package gives them and their columns."""

import re
from pathlib import Path

from meds import schema as meds

from bench.core.errors import UserError
from bench.core.records import Source
from bench.records.io.files import plain_name
from bench.records.io.parquet import column_names

SUBJECT, TIME, CODE = meds.DataSchema.subject_id_name, meds.DataSchema.time_name, meds.DataSchema.code_name
NUMBER, TEXT = meds.DataSchema.numeric_value_name, meds.DataSchema.text_value_name
PREDICTION_TIME, LABEL = meds.LabelSchema.prediction_time_name, meds.LabelSchema.boolean_value_name
OLD_SUBJECT, OLD_SPLITS = "patient_id", "metadata/patient_splits.parquet"
"""Their names up to MEDS 0.3.0."""
_SHARD = re.compile(r"(train|tuning|held_out)([-_]\d+)?|(part|shard|chunk|data|labels)[-_]?\d.*|\d+(-of)?([-_]\d+)?")


def shards(path: Path) -> list[Path]:
    """The Parquet files at or under a path, without hidden ones."""
    if not path.is_dir():
        return [path] if path.suffix == ".parquet" else []
    files = (file for file in path.rglob("*.parquet") if file.is_file())
    return sorted(file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts))


def _holds_events(file: Path) -> bool:
    columns = set(column_names(file))
    if columns >= {OLD_SUBJECT, "events"}:
        raise UserError(
            f"{file} has each patient_id's events in one nested column, as MEDS had before version 0.3.",
            "Export the dataset again as MEDS 0.3 or later.",
        )
    return columns >= {TIME, CODE} and not columns.isdisjoint((SUBJECT, OLD_SUBJECT))


def _holds_labels(file: Path) -> bool:
    """A user's own labels have a `patient_id` too, so with that name the file must also have MEDS's label column."""
    columns = set(column_names(file))
    return columns >= {SUBJECT, PREDICTION_TIME} or columns >= {OLD_SUBJECT, PREDICTION_TIME, LABEL}


def _label_set(file: Path, top: Path) -> Path:
    """The file or folder that a label is named after: `aki` for aki.parquet and for aki/train/0.parquet."""
    while file != top and _SHARD.fullmatch(file.name.removesuffix(".parquet")):
        file = file.parent
    return file


def label_files(place: Path) -> list[Path]:
    """The files of the label that is named after this file or folder."""
    return [file for file in shards(place) if _label_set(file, place) == place and _holds_labels(file)]


def _label_sets(role: str, files: list[Path], top: Path) -> dict[str, Path]:
    """Where two sets have one name, as aki/labels.parquet and hapi/labels.parquet do, their paths name them."""
    places = sorted({_label_set(file, top) for file in files})
    names = [place.name for place in places]
    if len(set(names)) < len(names):
        names = [place.relative_to(top).as_posix() for place in places]
    return {f"{role}:{name.removesuffix('.parquet')}": place for name, place in zip(names, places, strict=True)}


def find_dataset(path: Path) -> Source | None:
    """A dataset with the labels `inside` its folder, or labels that are `given` on their own."""
    data, splits = path / meds.data_subdirectory, (path / meds.subject_splits_filepath, path / OLD_SPLITS)
    events = shards(data) if data.is_dir() else []
    if events and _holds_events(events[0]):
        beside = (child for child in sorted(path.iterdir()) if child not in (data, splits[0].parent))
        labels = [file for child in beside if child.name[0] != "." for file in shards(child) if _holds_labels(file)]
        files = {"data": data, **_label_sets("inside", labels, path)}
        if listed := next(filter(Path.is_file, splits), None):
            files["splits"] = listed
        return Source("meds", path.name, files)
    if path.is_dir() and any(plain_name(child).stem == "notes" for child in path.iterdir()):
        return None
    labels = shards(path)
    if labels and all(_holds_labels(file) and "text" not in column_names(file) for file in labels):
        return Source("meds", path.stem, _label_sets("given", labels, path))
    return None
