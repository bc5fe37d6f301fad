"""Plans a run as jobs, executes them and keeps their results."""
