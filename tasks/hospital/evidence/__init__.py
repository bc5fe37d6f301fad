"""Evidence of an outcome in notes: finding its mentions, and reading what each one means for onset."""
