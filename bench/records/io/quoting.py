"""Cuts a CSV file into blocks of whole rows, each of which can be parsed on its own."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bench.records.io import limits

QUOTE = ord('"')


def _quotes_are_standard(data: NDArray[np.uint8], quotes: NDArray[np.intp], separator: str) -> bool:
    """Whether each quote opens a cell, closes one or is doubled, as in RFC 4180. Then quotes can simply be counted."""
    allowed = np.zeros(256, np.bool_)
    allowed[list(f'{separator}\r\n"'.encode())] = True
    before_opening, after_closing = data.take(quotes[::2] - 1, mode="clip"), data.take(quotes[1::2] + 1, mode="clip")
    return bool(allowed.take(before_opening).all() and allowed.take(after_closing).all())


def _end_of_rows(lines: bytes, quotes: NDArray[np.intp]) -> int:
    """Where the last whole row ends: at the last line end that lies outside quotes."""
    if len(quotes) % 2 == 0:
        return len(lines)
    for opening in range(len(quotes) - 1, -1, -2):
        outside = quotes[opening - 1] if opening else 0, quotes[opening]
        if end := max(lines.rfind(b"\n", *outside), lines.rfind(b"\r", *outside)) + 1:
            return end
    return 0


class RowBlocks:
    """Iterates over blocks of whole rows for as long as the quoting is standard. `rest` then gives what is left."""

    def __init__(self, line_blocks: Iterator[bytes], separator: str) -> None:
        self._line_blocks, self._separator, self._held = line_blocks, separator, b""

    def __iter__(self) -> Iterator[memoryview]:
        for block in self._line_blocks:
            lines = self._held = self._held + block
            data = np.frombuffer(lines, np.uint8)
            quotes = np.flatnonzero(data == QUOTE)
            if len(lines) > limits.ROW_BYTES or not _quotes_are_standard(data, quotes, self._separator):
                return
            if end := _end_of_rows(lines, quotes):
                self._held = lines[end:]
                yield memoryview(lines)[:end]

    def rest(self) -> Iterator[bytes]:
        if self._held:
            yield self._held
        yield from self._line_blocks
