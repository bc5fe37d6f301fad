"""The one pass over a batch of notes: tokens, sentences, sections, terms, ConText, and what is kept."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .arrays import Bools, Bytes, Ints, Spans, Texts, count_before, strings
from .batches import cut
from .context import Context
from .cues import Cues
from .flags import ATTRIBUTES, FLAGS, Flag
from .forms import read_forms
from .markup import plain_texts
from .rules import Rules, load_rules
from .sections import Sections, split_sections
from .sentences import split_sentences
from .terminology import Terminology
from .tokens import tokenise
from .vocabulary import content_words, with_pairs

_NUMBER = r"^(?P<number>\d{1,9}(?:\.\d+)?)\pL*$"


@dataclass(frozen=True)
class FoundMentions:
    """A batch's mentions in reading order. The entry of a span is its concept's place in `names`."""

    cues: Cues
    spans: Spans
    names: pa.Array
    flags: Bytes
    section: Ints
    sections: list[str]
    starts: Bools
    """The tokens that start a sentence, a cell or an option."""
    sentence_starts: Bools

    def table(self) -> pa.Table:
        tokens, spans = self.cues.tokens, self.spans
        rows = count_before(tokens.first[1:] - 1, spans.start)
        columns = {
            "row": rows,
            "start": tokens.characters.within_note(tokens.start[spans.start], rows),
            "end": tokens.characters.within_note(tokens.end[spans.end - 1], rows),
            "concept": self.names.take(spans.entry).cast(pa.string()),
            "section": pa.array(self.sections).take(self.section),
        }
        return pa.table(columns | {name: self.flags & bit > 0 for name, bit in FLAGS.items()})

    def sentences(self) -> tuple[Ints, Ints]:
        """The row of each sentence, and the character at which it starts. Each note's end counts as a start."""
        tokens, at = self.cues.tokens, np.flatnonzero(self.sentence_starts)
        rows = tokens.rows(at)
        return rows, tokens.characters.within_note(tokens.start[at], rows)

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
    """The mentions in one batch of plain notes."""
    cues = Cues(tokenise(texts), rules)
    tokens, sentences = cues.tokens, split_sentences(cues)
    sections = split_sections(cues, sentences)
    headings = tokens.mask(sections.start, sections.body)
    barriers = tokens.starts_paragraph | (tokens.starts_line & (sentences.fields | headings))
    found = terminology.match(cues, barriers) if terminology else content_words(cues)
    interior = found.interior(len(tokens))
    forms = read_forms(cues, sentences, headings)
    firm = headings | tokens.mask(forms.starts)
    starts = (sentences.starts | firm) & ~interior
    flags = Context(cues, found, interior, starts, sentences.items & ~firm, forms).flags()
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
    return FoundMentions(
        cues, spans, names, flags, section, sections.names, starts, (sentences.starts | headings) & ~interior
    )


def mentions_table(texts: Texts, terminology: Terminology | None, rules: Rules) -> pa.Table:
    """The table of `find_mentions` for one batch of notes, which may have markup."""
    plain = plain_texts(texts, rules)
    return plain.in_original(read_mentions(plain.texts, terminology, rules).table(), starts=["start"], ends=["end"])


def find_mentions(texts: Texts, terminology: Terminology | None = None) -> pa.Table:
    """Find the concepts in notes, with their sections and attributes.

    Args:
        texts: The notes, as plain text, HTML or RTF.
        terminology: The concepts to look for. Without one, the notes' words and pairs of words.

    Returns:
        A row for each mention and concept. `start` and `end` count the characters of the original text.
    """
    rules, tables = load_rules(), []
    for first_row, some in cut(strings(texts)):
        table = mentions_table(some, terminology, rules)
        tables.append(table.set_column(0, "row", pc.add(table["row"], first_row)))
    return pa.concat_tables(tables)
