"""What several tasks share: splits, groups, withheld categories, and cohorts of labelled notes."""
