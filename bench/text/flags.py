"""What is known of a mention, as the bits of one byte."""

from enum import IntFlag


class Flag(IntFlag):
    NEGATED = 1
    UNCERTAIN = 2
    HISTORICAL = 4
    HYPOTHETICAL = 8
    OTHER_PERSON = 16
    KEPT = 32


FLAGS = {name.lower(): flag.value for name, flag in Flag.__members__.items()}
ATTRIBUTES = {name: bit for name, bit in FLAGS.items() if bit != Flag.KEPT}
