"""One file a task. The registry finds each class that has a `card`."""
