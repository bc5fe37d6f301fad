"""Check boxes: an option that is not ticked, and a question whose ticked option is no, or which has none."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from .box_shapes import Box, find_boxes
from .layout import Layout

Range = tuple[int, int]


class _Option(NamedTuple):
    box: Box
    text: Range
    answer: int | None
    """1 if its text is a yes, 0 if it is a no."""
    label: Range
    """What stands before it on its line, and after the option before."""


@dataclass
class Boxes:
    refused: list[Range] = field(default_factory=list)
    answers: list[Range] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)


class _Reader:
    def __init__(self, layout: Layout, boxes: list[Box]) -> None:
        self.layout, self.tokens = layout, layout.tokens
        line = self.tokens.lines.of(self.tokens.start[layout.answers.start])
        answers = layout.answers.take(
            self.tokens.word[layout.answers.start] & np.isin(line, [box.line for box in boxes])
        )
        rows = zip(*(column.tolist() for column in (*answers, layout.ends_value(answers.end))), strict=True)
        self.answer_at = {start: (end, yes, complete) for start, end, yes, complete in rows}
        self.answer_before = {end: (start, yes) for start, (end, yes, _) in self.answer_at.items()}
        self.stops = layout.sentences.starts | self.tokens.mask(layout.cues.phrases("forms.option_terminators").start)

    def line(self, number: int) -> Range:
        tokens = self.tokens
        start, end = np.searchsorted(tokens.start, [tokens.lines.start[number], tokens.lines.end[number]]).tolist()
        return start, end

    def has_words(self, span: Range) -> bool:
        return bool(self.tokens.word[slice(*span)].any())

    def options(self, boxes: list[Box]) -> Iterator[_Option]:
        """The options of one line. They follow their boxes, unless the line ends with a box."""
        done, line_end = self.line(boxes[0].line)
        leading = self.has_words((boxes[-1].end, line_end))
        for box, limit in zip(boxes, [*(later.start for later in boxes[1:]), line_end], strict=True):
            option = self._after(box, done, limit) if leading else self._before(box, done)
            yield option
            done = max(option.text[1], box.end)

    def _after(self, box: Box, done: int, limit: int) -> _Option:
        start = next((at for at in range(box.end, limit) if self.tokens.word[at]), limit)
        end, answer, complete = self.answer_at.get(start, (start, None, False))
        if answer is None or not (complete or end == limit):
            end, answer = next((at for at in range(start + 1, limit) if self.stops[at]), limit), None
        return _Option(box, (start, end), answer, (done, box.start))

    def _before(self, box: Box, done: int) -> _Option:
        end = next((at + 1 for at in reversed(range(done, box.start)) if self.tokens.word[at]), done)
        start, answer = self.answer_before.get(end, (done, None))
        if answer is None or start < done:
            start, answer = max(done, int(self.layout.label_start(np.array(end)))), None
        return _Option(box, (start, end), answer, (done, start))

    def question(self, options: list[_Option]) -> Range | None:
        """What these options answer. Boxes under a problem with no yes or no among them are a list of things to do."""
        first = options[0]
        start, end = first.label
        yes_or_no = any(option.answer is not None for option in options)
        if not self.has_words(first.label) and first.box.line and yes_or_no:
            start, end = self.line(first.box.line - 1)
        elif not yes_or_no and (len(options) == 1 or self.tokens.mark[end - 1] != ord(":")):
            return None
        end = next((at + 1 for at in reversed(range(start, end)) if self.tokens.word[at]), start)
        same_note = self.tokens.note_end(np.array(start)) > first.box.start
        return (max(start, int(self.layout.label_start(np.array(end)))), end) if same_note else None


def read_boxes(layout: Layout) -> Boxes:
    found, boxes = Boxes(), find_boxes(layout)
    if not boxes:
        return found
    reader, groups = _Reader(layout, boxes), list[list[_Option]]()
    for _, in_line in groupby(boxes, lambda box: box.line):
        for option in reader.options(list(in_line)):
            last = groups[-1][-1].box if groups else None
            goes_on = (
                last
                and option.box.line <= last.line + 1
                and layout.tokens.note_end(np.array(last.start)) >= option.box.start
            )
            if not goes_on or reader.has_words(option.label):
                groups.append([])
            groups[-1].append(option)
            found.starts += [option.box.start, option.text[0]]
            if option.answer is not None:
                found.answers.append(option.text)
            elif not option.box.ticked:
                found.refused.append(option.text)
    for options in groups:
        if label := reader.question(options):
            found.answers.append((label[1], label[1] + 1))  # its question mark
            if not any(each.box.ticked and each.answer != 0 for each in options):
                found.refused.append(label)
    return found
