"""What the DSPCR paper's tasks share: a step is a visit, and each visit has labels."""
