"""What several tasks share: splits, and cohorts of labelled notes."""
