"""Turns the user's own tables and MEDS datasets into records, and checks that their labels make sense."""
