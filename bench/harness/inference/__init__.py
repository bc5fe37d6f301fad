"""Uses a trained row on new data: predictions, explanations, exports and external validation."""
