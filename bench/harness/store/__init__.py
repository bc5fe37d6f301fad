"""The private folder that `--out` names, and what it holds."""
