"""What the models that are not neural networks share."""
