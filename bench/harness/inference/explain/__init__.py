"""Gathers what the page of `predict --explain` shows."""
