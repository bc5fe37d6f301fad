"""Metrics, calibration, intervals and cluster scores: pure functions of predictions."""
