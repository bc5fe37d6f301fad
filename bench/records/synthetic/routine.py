"""Sentences that say nothing of any label: a little noise in each note, and the bulk of a real-sized one."""

from functools import cache
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

REMARKS = (
    "Slept in naps.",
    "Tolerating diet.",
    "Pain 3/10, tylenol given.",
    "Afebrile, VSS.",
    "Wife at bedside.",
    "Denies chest pain or nausea.",
    'Pt states "I feel better".',
    "Seen by Dr. [**Last Name (STitle) 1021**].",
    "Abd soft, +BS.",
    "A&Ox3, MAE.",
    "Lungs coarse, on 2L NC.",
    "Lytes repleted.",
)
_FRAMES = {
    "NEURO: {} and {}, pupils {} mm.": (
        ("Alert", "Drowsy", "Calm", "Restless"),
        ("oriented", "following commands", "moving all extremities"),
        range(2, 6),
    ),
    "CV: HR {}, BP {}/{}, pulses palpable.": (range(58, 112, 3), range(104, 139, 5), range(55, 85, 7)),
    "RESP: Breath sounds {} at the {}, sats {}%.": (
        ("clear", "coarse", "diminished"),
        ("bases", "apices", "left base", "right base"),
        range(93, 100),
    ),
    "Continue {} {} mg {}.": (
        ("pantoprazole", "acetaminophen", "senna", "docusate", "ondansetron", "thiamine", "trazodone", "oxycodone"),
        (5, 10, 25, 40, 100),
        ("daily", "b.i.d.", "q6h", "as needed"),
    ),
    "{} {} {}.": (
        ("Denies", "No complaint of", "Reports mild", "Monitor for", "Possible"),
        ("headache", "nausea", "dizziness", "back pain", "itching", "constipation", "anxiety", "insomnia"),
        ("this shift", "overnight", "after meals", "when walking"),
    ),
    "{} in the {} {} is {}.": (
        ("The peripheral line", "The arterial line", "The dressing"),
        ("left", "right"),
        ("forearm", "wrist", "hand"),
        ("clean and dry", "unchanged", "due for a change"),
    ),
    "Plan discussed with [**{} {}**] on [**{}-{}**].": (
        ("Last Name (NamePattern1)", "First Name8 (NamePattern2)", "Hospital1"),
        (18, 412, 2207),
        range(1, 13, 2),
        range(2, 28, 5),
    ),
}
_ENDS = (" ", "\n", "\n")


@cache
def _sentences() -> pa.Array:
    """Every routine sentence, repeated so that each template is about equally common."""
    filled = [[frame.format(*words) for words in product(*choices)] for frame, choices in _FRAMES.items()]
    most = max(map(len, filled))
    return pa.array([one[i % len(one)] + end for one in filled for i in range(most) for end in _ENDS])


def routine(rng: Generator, size: int, characters: int) -> pa.Array:
    """Passages of this mean length, most of them shorter and a few much longer."""
    sentences = _sentences()
    counts = rng.gamma(2, characters / 2 / pc.mean(pc.utf8_length(sentences)).as_py(), size).round()
    offsets = np.append(0, counts.cumsum()).astype(np.int32)
    chosen = sentences.take(rng.integers(len(sentences), size=offsets[-1]))
    return pc.binary_join(pa.ListArray.from_arrays(offsets, chosen), "")
