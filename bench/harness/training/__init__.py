"""From a task and a model to stored fits: cohort, features, tuning, fitting and the ensemble."""
