"""Sections: each runs from a known heading to the next."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from .arrays import (
    Bools,
    Ints,
    Spans,
    Texts,
    any_between,
    count_before,
    following,
    leftmost_longest,
    preceding,
    strings,
)
from .cues import Cues
from .histories import history_ends
from .markup import plain_texts
from .rules import load_rules
from .sentences import Sentences, split_sentences
from .tokens import tokenise


@dataclass(frozen=True)
class Sections:
    """In tokens. `section` is a place in `names`, whose last is empty: the name of text outside any section."""

    start: Ints
    body: Ints
    end: Ints
    section: Ints
    names: list[str]

    def at(self, tokens: Ints) -> tuple[Ints, Bools]:
        """The section of each of these sorted tokens, and whether the token is part of its heading."""
        latest = count_before(self.start - 1, tokens) - 1
        inside = tokens < np.append(self.end, 0)[latest]
        section = np.where(inside, np.append(self.section, 0)[latest], len(self.names) - 1)
        return section, tokens < np.append(self.body, 0)[latest]


def _headings(cues: Cues, sentences: Sentences, lists: list[str]) -> Spans:
    """The phrases that are laid out as headings, each with its colon or dash."""
    tokens, found = cues.tokens, cues.phrases(*lists)
    start, end = found.start, found.end
    decorated = tokens.is_mark("*#-=")
    opens = sentences.starts[start] | decorated[start - 1] | (tokens.mark[start - 1] == ord(":"))
    on_new_line = tokens.starts_line[start] & tokens.capital[start]
    stands_out = (end - start > 1) | on_new_line | (tokens.capital[start] & ~tokens.capital[start - 1])
    colon = tokens.mark[end] == ord(":")
    with_colon = colon & (opens | (stands_out & ~sentences.joined[start]))

    opens &= tokens.mark[start - 1] != ord(":")
    opens |= on_new_line & ~sentences.joined[start]
    dash = (tokens.mark[end] == ord("-")) & ~tokens.starts_line[end] & tokens.capital[start]
    after = following(np.flatnonzero(~decorated), end)
    line_ends = tokens.starts_paragraph[after] | any_between(np.flatnonzero(tokens.starts_line), end, after + 1)
    shouted = tokens.upper[start] & tokens.upper[end - 1]
    alone = line_ends & (
        sentences.starts[end] | sentences.lines[end] | ~tokens.word[end] | tokens.capital[end] | shouted
    )
    alone &= tokens.capital[start] | tokens.starts_paragraph[start] | (end - start > 1)
    bulleted = decorated[start - 1] & ~shouted & (end - start == 1)
    # In text whose line breaks are lost, a heading in upper case still stands out from what follows it.
    text_follows = tokens.title[end] | decorated[end] | sentences.starts[end] & tokens.word[end]
    run_in = shouted & text_follows & (opens | ~(tokens.upper[start - 1] | sentences.joined[start]))
    bare = (opens & ~bulleted & (dash | alone)) | run_in

    headings = Spans(start, end + (colon | dash), found.entry).take(with_colon | bare)
    return headings.take(leftmost_longest(headings.start, headings.end))


def split_sections(cues: Cues, sentences: Sentences) -> Sections:
    tokens, rules, members = cues.tokens, cues.rules, cues.lexicon.members
    lists = [name for name in members if name.startswith(("headings.", "minor_headings."))]
    names = [*dict.fromkeys(name.partition(".")[2] for name in lists), ""]
    found = _headings(cues, sentences, [*lists, "subheadings"])
    section = np.full(len(found.start), len(names) - 1)
    for name in lists:
        section[members[name][found.entry]] = names.index(name.partition(".")[2])
    major = cues.lexicon.any_of(*(name for name in lists if name.startswith("headings.")))[found.entry]

    def among(rule: str) -> Bools:
        return np.isin(names, rules.lists[rule]).take(section)

    note_end = tokens.note_end(found.start)
    last_major = preceding(np.flatnonzero(major), np.arange(len(major)))
    enclosed = (last_major >= 0) & among("sections.enclosing")[last_major] & (note_end[last_major] == note_end)
    opens = (section < len(names) - 1) & (major | ~enclosed)
    end = np.minimum(following(found.start[opens], found.end), note_end)
    # A passing 'PMH:' must not make history of the rest of a note that has no more headings.
    paragraph_end = following(np.flatnonzero(tokens.starts_paragraph), found.end + 1)
    soon = np.minimum(paragraph_end, following(found.start, found.end))
    end = np.where(~major & among("sections.dropped"), np.minimum(end, soon), end)
    for name in rules.listed("sections.ended_by_any_heading"):
        history = np.flatnonzero(opens & (np.array(names).take(section) == name))
        end[history] = history_ends(cues, sentences, name, found.end[history], end[history])
    return Sections(found.start[opens], found.end[opens], end[opens], section[opens], names)


def find_sections(texts: Texts) -> pa.Table:
    """Find the sections of notes.

    Args:
        texts: The notes, as plain text, HTML or RTF.

    Returns:
        A row for each section: `row`, `start`, `body_start`, `end` and `section`. Offsets are those of the original.
    """
    rules = load_rules()
    plain = plain_texts(texts, rules)
    cues = Cues(tokenise(plain.texts), rules)
    tokens, sections = cues.tokens, split_sections(cues, split_sentences(cues))
    rows = tokens.rows(sections.start)
    places = {
        "start": tokens.start[sections.start],
        "body_start": tokens.end[sections.body - 1],
        "end": tokens.start[sections.end],
    }
    columns = {name: tokens.characters.within_note(place, rows) for name, place in places.items()}
    table = pa.table({"row": rows, **columns, "section": strings(sections.names).take(sections.section).cast("string")})
    return plain.in_original(table, starts=["start", "end"], ends=["body_start"])
