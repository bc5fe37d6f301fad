"""What a column can hold. Nothing heavy is imported here."""

from typing import Literal

Kind = Literal[
    "text",  # exactly as written
    "category",  # text without padding; words for nothing, such as NA, are empty
    "id",  # text that may not be empty: 007 is not 7
    "optional id",
    "numbered id",  # an id that is usually a number, and so loses the .0 that pandas gives it
    "key",  # a database's id: text or a number of any length, which loses that .0 but may not be rounded
    "whole id",  # an id that must be a whole number
    "whole",
    "number",
    "yes/no",
    "sex",  # F or M
    "icd code",  # upper-case, without its dot
    "time",  # when something happened; a date alone gives its midnight
    "prediction time",  # the last moment that an example may know of; a date alone gives the end of its day
]
TIME_KINDS = ("time", "prediction time")
