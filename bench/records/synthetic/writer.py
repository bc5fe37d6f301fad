"""Writes the hospital block by block, so that memory does not grow with its size."""

import gzip
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench.core import versions
from bench.core.errors import UserError, unknown_name
from bench.records import SYNTHETIC_MARK, file_sizes
from bench.records.synthetic import MAX_PATIENTS, truth
from bench.records.synthetic.formats import fhir, mimic3, mimic4, n2c2, omop, tables
from bench.records.synthetic.hospital import simulate
from bench.utils.atomic import new_folder
from bench.utils.cores import cores
from bench.utils.progress import progress
from bench.utils.serialise import to_json
from bench.utils.threads import in_order

FORMATS = {
    "mimic3": mimic3.files,
    "mimic4": mimic4.files,
    "omop": omop.files,
    "fhir": fhir.files,
    "n2c2": n2c2.files,
    "tables": tables.files,
}
BLOCK, REAL_SIZE_BLOCK = 1_000, 50
"""Patients in a block. Each block has its own random stream, so threads do not change the result."""
MAX_THREADS = 8
NEWBORNS = dict.fromkeys(("mimic3", "omop", "fhir"), 0.01)
"""Their share of the patients, in the three formats that hold the same records."""

Block = list[tuple[str, pa.Table | bytes]]


@dataclass(frozen=True)
class HospitalSpec:
    """The arguments of `write`, which are kept in the folder's synthetic.json."""

    format: str
    patients: int
    seed: int
    real_size: bool

    @property
    def starts(self) -> range:
        return range(0, self.patients, REAL_SIZE_BLOCK if self.real_size else BLOCK)


def _encoded(name: str, content: pa.Table | bytes, header: bool) -> pa.Table | bytes:
    """The bytes to append to a file. Rows of a Parquet file stay as they are."""
    if name.endswith(".parquet"):
        return content
    if isinstance(content, pa.Table):
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(content, sink, pyarrow.csv.WriteOptions(include_header=header, batch_size=16_384))
        content = sink.getvalue()
    return gzip.compress(content, 1, mtime=0) if name.endswith(".gz") else bytes(content)


def _block(spec: HospitalSpec, start: int) -> Block:
    patients = min(spec.starts.step, spec.patients - start)
    hospital = simulate(spec.seed, start, patients, spec.real_size, NEWBORNS.get(spec.format, 0.0))
    files = chain(FORMATS[spec.format](hospital), truth.files(hospital, n2c2=spec.format == "n2c2"))
    return [(name, _encoded(name, content, header=start == 0)) for name, content in files]


def _blocks(spec: HospitalSpec) -> Iterator[Block]:
    """The blocks in sequence. Memory holds only one for each thread."""
    return in_order(partial(_block, spec), spec.starts, min(cores(), MAX_THREADS), queued=0)


def _fill(folder: Path, spec: HospitalSpec) -> None:
    parquet: dict[str, pq.ParquetWriter] = {}
    with ExitStack() as open_files, progress("Writing the synthetic hospital", len(spec.starts)) as advance:
        for block in _blocks(spec):
            for name, content in block:
                (folder / name).parent.mkdir(exist_ok=True)
                if isinstance(content, bytes):
                    with (folder / name).open("ab") as file:
                        file.write(content)
                    continue
                if name not in parquet:
                    parquet[name] = open_files.enter_context(pq.ParquetWriter(folder / name, content.schema))
                parquet[name].write_table(content)
            advance(1)


def _check(spec: HospitalSpec) -> None:
    if spec.format not in FORMATS:
        raise unknown_name("format", spec.format, FORMATS)
    if not 1 <= spec.patients <= MAX_PATIENTS:
        raise UserError(f"A hospital cannot have {spec.patients:,} patients.", f"Ask for 1 to {MAX_PATIENTS:,}.")
    if spec.seed < 0:
        raise UserError(f"The seed {spec.seed} is negative.", "Give a seed of 0 or more.")


def write_hospital(folder: Path, format: str, patients: int, seed: int, real_size: bool) -> None:
    """The files appear only when all are whole, and never without the mark that says they are synthetic."""
    spec = HospitalSpec(format, patients, seed, real_size)
    _check(spec)
    try:
        with new_folder(folder, first=SYNTHETIC_MARK) as draft:
            _fill(draft, spec)
            mark = asdict(spec) | {"version": versions.SYNTHETIC, "files": file_sizes(draft, [draft])}
            (draft / SYNTHETIC_MARK).write_text(to_json(mark))
    except OSError as error:
        raise UserError(f"{folder} cannot be written: {error.strerror}.", "Name another folder.") from None
