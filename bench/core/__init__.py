"""The contracts that every other part meets. Nothing here imports the rest of the project."""
