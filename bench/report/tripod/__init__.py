"""A board as a TRIPOD+AI report."""
