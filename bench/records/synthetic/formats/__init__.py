"""One module a format. Each has `files(hospital)`: the next rows, or the whole content, of each file."""

from collections.abc import Iterator

import pyarrow as pa

Files = Iterator[tuple[str, pa.Table | bytes]]
