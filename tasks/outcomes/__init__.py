"""Outcomes that are written as TOML files, and run on any source that has what they need."""
