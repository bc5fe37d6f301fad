"""Plumbing that knows nothing of patients: the cache, atomic writes, progress, the CSV writer."""
