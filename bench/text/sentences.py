"""Where sentences, form fields and list items start.

A line break alone never ends a sentence, for notes are hard-wrapped. It does where no wrap explains it.
"""

from dataclasses import dataclass

import numpy as np

from bench.utils.arrays import ranges

from .arrays import Bools, Ints, any_between, following, preceding
from .cues import Cues
from .flags import ATTRIBUTES
from .tokens import TokenisedNotes

LINKS = ":-=?"
"""Marks that tie an answer to its question."""
LABEL_WORDS = 4
NARROWEST_WRAP = 30


@dataclass(frozen=True)
class Sentences:
    """The sentences of a batch, as masks over its tokens."""

    starts: Bools
    items: Bools
    """The starts that only begin the next item of a list."""
    fields: Bools
    """The starts of lines that begin with a label and a colon."""
    lines: Bools
    """The starts of lines that no wrap explains, whatever came before."""
    joined: Bools
    """Tokens after one that cannot end a sentence, such as 'of' or 'denies'."""


def _joined(cues: Cues) -> tuple[Bools, Bools]:
    """Tokens that the one before leads on to; and those of them after what may be an answer, as in 'Ulcer: no'."""
    tokens = cues.tokens
    triggers = cues.phrases(*(f"{name}.forward" for name in ATTRIBUTES))
    answers = cues.phrases(*(f"{name}.answers" for name in ATTRIBUTES))
    joined = np.roll(cues.words("leading"), 1) | tokens.mask(triggers.end)
    return joined, tokens.mask(answers.end[tokens.is_mark(LINKS)[answers.start - 1]])


def _full_stops(cues: Cues) -> Ints:
    tokens = cues.tokens
    titles, short = cues.phrases("sentences.titles"), cues.phrases("sentences.abbreviations")
    stops = tokens.is_mark(".!")
    stops[ranges(titles.start, titles.end)] = False
    stops[ranges(short.start, short.end - tokens.title[short.end])] = False
    # '? anemia' doubts what follows, while 'anemia?' ends a question.
    asks = np.flatnonzero(tokens.is_mark("?"))
    stops[asks] = (tokens.end[asks - 1] == tokens.start[asks]) & tokens.word[asks - 1] & ~tokens.touches_next(asks)
    return np.flatnonzero(stops)


def _label_starts(tokens: TokenisedNotes, answered: Bools) -> Ints:
    """The first of the capitalised words that stand shortly before each colon."""
    colons = np.flatnonzero(tokens.is_mark(":"))
    at, label, going = colons, np.full(len(colons), -1), np.ones(len(colons), bool)
    for _ in range(LABEL_WORDS):
        going &= tokens.word[at - 1] & ~answered[at] & ((label < 0) | tokens.capital[at - 1])
        at = at - going
        label = np.where(going & tokens.capital[at], at, label)
        going &= ~tokens.starts_line[at]
    return np.asarray(label[label >= 0])


def _had_room(tokens: TokenisedNotes, line: Ints) -> Bools:
    """Would the first word of each line have fitted on the line before? Then no wrapping program put it there."""
    lines, characters = tokens.lines, tokens.characters
    width = characters.count(lines.end) - characters.count(lines.start)
    # De-identification changes a line's length after it was wrapped.
    measured = np.where(any_between(characters.hidden, lines.start, lines.end), 0, width)
    opens = tokens.starts_paragraph[lines.token]
    widest = np.maximum.reduceat(measured, np.flatnonzero(opens))[np.cumsum(opens) - 1]
    word_end = following(np.flatnonzero(characters.data <= ord(" ")), tokens.start[lines.token[line]])
    needed = width[line - 1] + 2 + word_end - lines.start[line]
    return np.asarray(needed <= np.maximum(widest[line], NARROWEST_WRAP))


def _written_lines(tokens: TokenisedNotes, full_stops: Ints, answered: Bools, labels: Ints) -> tuple[Bools, Bools]:
    """The first tokens of lines that the writer began: the items of a list, and the fields of a form."""
    first = np.append(tokens.lines.token, len(tokens))
    line = np.flatnonzero(~tokens.starts_paragraph[first[:-1]])
    before, at, after = first[line - 1], first[line], first[line + 1]
    had_room = _had_room(tokens, line)
    paragraph_end = following(np.flatnonzero(tokens.starts_paragraph), at)
    prose = any_between(full_stops, before + 2, after) | any_between(full_stops, paragraph_end - 2, paragraph_end)
    fresh = tokens.title[at] | (tokens.upper[at] & ~tokens.upper[at - 1])
    item = np.where(prose, fresh & had_room, tokens.title[at] | had_room)

    colons = np.flatnonzero(tokens.is_mark(":"))
    colon = following(colons, at + 1)
    labelled = colon < np.minimum(after, at + 1 + LABEL_WORDS)
    labelled &= ~any_between(full_stops, at, colon) & ~any_between(labels, at + 1, colon)
    field = labelled & any_between(colons, before, at - 1) & (had_room | answered[at] | ~prose)
    return tokens.mask(at[item]), tokens.mask(at[field])


def _list_numbers(tokens: TokenisedNotes) -> Ints:
    """The 2 of '2)', and of '2.' at the start of a line."""
    brackets, stops = np.flatnonzero(tokens.is_mark("()")), np.flatnonzero(tokens.is_mark("."))
    closers = brackets[tokens.mark[brackets] == ord(")")]
    opener = preceding(brackets, closers - 1)
    paired = (tokens.mark[opener] == ord("(")) & (tokens.rows(opener) == tokens.rows(closers))
    at: Ints = np.concatenate((closers[~paired], stops[tokens.starts_line[stops - 1]])) - 1
    short: Bools = tokens.end[at] - tokens.start[at] <= 2
    return at[tokens.starts_with_digit(at) & short & tokens.word[at + 2]]


def split_sentences(cues: Cues) -> Sentences:
    tokens = cues.tokens
    joined, answered = _joined(cues)
    full_stops = _full_stops(cues)
    capitalised = _label_starts(tokens, answered)
    lines, fields = _written_lines(tokens, full_stops, answered, capitalised)
    labels = (tokens.mask(capitalised) | fields) & (~joined | answered)
    openers = cues.words("openers") & tokens.title & ~joined & np.roll(tokens.word, 1)
    lines &= ~(cues.words("trailing") & ~tokens.title) & ~np.roll(tokens.is_mark(":"), 1)
    numbers = _list_numbers(tokens)
    items = lines & (~joined | (answered & tokens.capital))
    items |= tokens.is_mark("*#") | tokens.mask(numbers[~joined[numbers] | answered[numbers]])
    ends = tokens.mask(full_stops + 1)
    items[numbers[ends[numbers + 2]] + 2] = True
    ends[numbers + 2] = False
    firm = ends | labels | openers | tokens.starts_paragraph
    return Sentences(firm | items, items & ~firm, labels & fields, lines, joined & ~answered)
