"""The input `structured`: each example's history of values and codes, summarised as one row of a matrix."""
