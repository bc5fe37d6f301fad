"""A list of patients in the layout of mimic3-benchmarks' testset.csv: an id, then 1 for test or 0 for training."""

import re
from pathlib import Path
from unicodedata import normalize

import pyarrow as pa

from bench.core.errors import UserError

LARGEST = 64 << 20
_SIDES = {
    "0": "train",
    "false": "train",
    "train": "train",
    "valid": "valid",
    "1": "test",
    "true": "test",
    "test": "test",
}
_LAYOUT = "Each row of --split-file is a patient's id, then 1 for test or 0 for training, as in 10006,1."


def _lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > LARGEST:
            raise UserError(f"{path} is larger than {LARGEST >> 20} MB.", _LAYOUT)
        return normalize("NFKC", path.read_text("utf-8-sig")).splitlines()
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text.", "Save it as CSV UTF-8.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.", "Check the path given to --split-file.") from None


def _read(path: Path) -> dict[str, str]:
    """Each id's split. Titles are skipped up to the first row that begins with a number or ends with 0 or 1."""
    sides: dict[str, str] = {}
    for row, line in enumerate(_lines(path), 1):
        cells = [cell.removesuffix(".0") for cell in re.findall(r"""[^\s,;|"']+""", line.lower())]
        if not cells or not (sides or cells[0].isdecimal() or (len(cells) <= 3 and cells[-1] in ("0", "1"))):
            continue
        if len(cells) != 2 or not cells[0].isdecimal() or cells[1] not in _SIDES:
            raise UserError(f"{path}, row {row}, is not an id and a 0 or 1.", _LAYOUT)
        if sides.setdefault(cells[0].lstrip("0"), _SIDES[cells[1]]) != _SIDES[cells[1]]:
            raise UserError(f"{path}, row {row}, puts a patient on a second side.", "List each patient once.")
    return sides


def splits_from(path: Path, patients: pa.ChunkedArray) -> pa.Array:
    """Each patient's split, or null for one whom the file does not list."""
    sides = _read(path)
    splits = pa.array([sides.get(patient.lstrip("0")) for patient in patients.to_pylist()], pa.string())
    if len(splits) and splits.null_count == len(splits):
        raise UserError(f"{path} lists none of this dataset's patients.", _LAYOUT)
    return splits
