"""Features, text encoders and the one training loop."""
