"""Reduces a board's stored predictions to its summary."""
