"""The one limit on what may leave the private store."""

MIN_PATIENTS = 11
"""Fewer people than this never stand behind a term of an export or a published figure."""
