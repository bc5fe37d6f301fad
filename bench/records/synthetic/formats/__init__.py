"""One module for each format. Its `files(hospital)` yields each file's name with a block's rows or bytes."""

from collections.abc import Iterator

import pyarrow as pa

Files = Iterator[tuple[str, pa.Table | bytes]]
