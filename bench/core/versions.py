"""The version of each engine stage. Raise one when that stage's output changes, and its results are made again."""

RECORDS = 3
SYNTHETIC = 2
TEXT = 2
COHORT = 2
FEATURES = 3
ENCODER = 2
TRAINING = 1
SCORING = 2
