"""One file a model or family. The registry finds each class that has a `card`."""
