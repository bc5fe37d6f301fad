"""The one pass over a batch of notes: tokens, sentences, sections, terms, ConText, and what is kept."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .arrays import Bools, Bytes, Ints, Spans, Texts, strings
from .batches import cut
from .context import Context
from .cues import Cues
from .flags import ATTRIBUTES, FLAGS, Flag
from .rules import Rules, load_rules
from .sections import Sections, split_sections
from .sentences import split_sentences
from .terminology import Terminology
from .tokens import tokenise
from .vocabulary import content_words, with_pairs

_NUMBER = r"^(?P<number>\d{1,9}(?:\.\d+)?)\pL*$"


@dataclass(frozen=True)
class FoundMentions:
    """In reading order. The entry of a span is its concept's place in `names`."""

    cues: Cues
    spans: Spans
    names: pa.Array
    flags: Bytes
    section: Ints
    sections: list[str]
    starts: Bools
    """The tokens that start a sentence."""

    def table(self, first_row: int = 0) -> pa.Table:
        tokens, spans = self.cues.tokens, self.spans
        rows = tokens.rows(spans.start)
        columns = {
            "row": rows + first_row,
            "start": tokens.characters.within_note(tokens.start[spans.start], rows),
            "end": tokens.characters.within_note(tokens.end[spans.end - 1], rows),
            "concept": self.names.take(spans.entry).cast(pa.string()),
            "section": pa.array(self.sections).take(self.section),
        }
        return pa.table(columns | {name: self.flags & bit > 0 for name, bit in FLAGS.items()})

    def numbers(self) -> NDArray[np.float32]:
        """The number after each mention, as in 'Cr 1.5', 'Cr-1.5' and 'creatinine was up to 1.5'; or NaN."""
        tokens, at = self.cues.tokens, self.spans.end
        found = pc.extract_regex(pc.replace_substring(tokens.folded, ",", ""), _NUMBER)
        values = pc.struct_field(found, "number").cast(pa.float32()).to_numpy(zero_copy_only=False)
        skipped = self.cues.words("before_number") & ~self.starts
        for _ in range(3):
            at = at + skipped[at]
        return np.where(self.starts[at], np.float32("nan"), values[tokens.spelling[at]])


def _section_flags(rules: Rules, sections: Sections) -> tuple[Bytes, Bools]:
    """For each name of a section: the attributes that it gives, and whether its mentions may be kept."""
    flags = np.zeros(len(sections.names), np.uint8)
    for attribute, bit in ATTRIBUTES.items():
        flags[np.isin(sections.names, rules.lists[f"sections.{attribute}"])] |= bit
    return flags, ~np.isin(sections.names, rules.lists["sections.dropped"])


def read_mentions(texts: Texts, terminology: Terminology | None, rules: Rules) -> FoundMentions:
    cues = Cues(tokenise(texts), rules)
    tokens, sentences = cues.tokens, split_sentences(cues)
    sections = split_sections(cues, sentences)
    headings = tokens.mask(sections.start, sections.body)
    barriers = tokens.starts_paragraph | (tokens.starts_line & (sentences.fields | headings))
    found = terminology.match(cues, barriers) if terminology else content_words(cues)
    interior = found.interior(len(tokens))
    starts = (sentences.starts | headings) & ~interior
    flags = Context(cues, found, interior, starts, sentences.items & ~headings).flags()
    vague = (cues.spellings("medical_stop") | cues.spellings("stop"))[tokens.spelling[found.start]]
    vague &= (found.end - found.start == 1) & ~(tokens.upper[found.start] & cues.words("stop")[found.start])

    if terminology:
        first, concept = terminology.meanings(cues, found)
        last, names, clinical = first, terminology.names, terminology.clinical[concept] & ~vague[first]
    else:
        first, last, concept, names = with_pairs(cues, found, starts)
        clinical = ~(vague[first] & vague[last])
    spans = Spans(found.start[first], found.end[last], concept)
    section, in_heading = sections.at(spans.start)
    given, allowed = _section_flags(rules, sections)
    flags = flags[first] | flags[last] | given[section]
    flags[(flags == 0) & clinical & allowed[section] & ~(in_heading & sections.at(spans.end - 1)[1])] = Flag.KEPT
    return FoundMentions(cues, spans, names, flags, section, sections.names, starts)


def find_mentions(texts: Texts, terminology: Terminology | None = None) -> pa.Table:
    """A row for each mention and concept. `start` and `end` count the characters of the original text."""
    rules = load_rules()
    return pa.concat_tables(read_mentions(some, terminology, rules).table(row) for row, some in cut(strings(texts)))
