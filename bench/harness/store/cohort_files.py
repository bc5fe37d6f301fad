"""A cohort on disk: an Arrow file for each of its tables, and JSON for the rest."""

from pathlib import Path
from typing import Any

from bench.core.cohort import Cohort
from bench.core.traits import Traits
from bench.utils.cache import read_json, to_json
from bench.utils.typed import typed


def save_cohort(cohort: Cohort, root: Path, folder: Path) -> None:
    """Its notes stay where they are, which is under `root`."""
    import pyarrow as pa

    rest = dict(vars(cohort), notes=cohort.notes and cohort.notes.relative_to(root))
    for name, value in vars(cohort).items():
        if isinstance(value, pa.Table):
            with pa.ipc.new_file(folder / f"{name}.arrow", value.schema) as file:
                file.write_table(value.combine_chunks())
            del rest[name]
    (folder / "cohort.json").write_text(to_json(rest))


def load_cohort(folder: Path, root: Path) -> Cohort:
    """The tables are mapped, not read."""
    import pyarrow as pa

    rest: dict[str, Any] = read_json(folder / "cohort.json")
    rest |= {name: tuple(value) for name, value in rest.items() if isinstance(value, list)}
    rest |= {"traits": typed(rest["traits"], Traits), "notes": rest["notes"] and root / rest["notes"]}
    tables = {file.stem: pa.ipc.open_file(pa.memory_map(str(file))).read_all() for file in folder.glob("*.arrow")}
    return Cohort(**tables, **rest)
