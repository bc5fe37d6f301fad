"""What a cohort's examples may read of their structured data."""

import math

from bench.core.histories import histories_of


def values_read(cohort):
    """For each example, each code's numbers in order of time. A plain code has None."""
    read = [{} for _ in range(len(cohort.examples))]
    for part in histories_of(cohort):
        for example, code, start, stop in zip(part.example, part.code, part.start, part.stop, strict=True):
            numbers = [None if math.isnan(number) else number for number in part.numbers[start:stop].tolist()]
            read[part.rows[example]][part.codes[code]] = numbers
    return read
