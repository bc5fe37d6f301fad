"""Forms whose answer the text pipeline cannot read, since it depends on the label being a disease."""

from .passages import Passage, has, words

_NORMAL = words("wdl wnl normal intact skin_intact not_met off f")
_PLACEHOLDER = r"(?:@\w+@|[\[<] ?(?:select|choose|click|enter|insert|specify)\b[^\]>]*[\]>])"
_REFUSALS = (
    # "Pressure injury assessment: WDL" and "Pressure injuries: [Select one]"
    rf"^[\w ()]{{0,20}}[:=?] ?(?:{_NORMAL}|{_PLACEHOLDER})\W*$",
    # A row, as in "Pressure injury, 08:00, N"
    rf"^[ \d|│,;/:\"-]+{words('n no none')}[^a-z.]*$",
    # "Pressure injury, stage 2 or higher: No"
    rf"^[ ,(]+stage \w+ (?:or|and) \w+\)? ?[:?] ?{words('n no none 0')}\W*$",
    # An item of a score, as in "Stroke 1, Anemia 0, Age 1"
    r"^ 0(?:[,;] |\.?$)",
)


def _is_a_choice_in_a_label(passage: Passage) -> bool:
    """As in "Wound type (surgical / pressure injury / other): surgical"."""
    return has(r"\((?:[^()]*[/,] ?«[^()]*|«[^()]*» ?[/,][^()]*)\) ?:", passage.marked)


def says_no(passage: Passage) -> bool:
    """The mention is part of a form that is normal, blank or answered with no."""
    return _is_a_choice_in_a_label(passage) or any(has(pattern, passage.after) for pattern in _REFUSALS)
