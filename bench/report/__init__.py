"""Leaderboards, figures and pages."""
