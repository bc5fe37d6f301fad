"""Keeps what a run's training notes were like, by which `predict` tells whether it can read new ones."""

from bench.core.cohort import Cohort
from bench.core.results import Row
from bench.harness.store import migrate
from bench.harness.store.folder import stored
from bench.learn.features.readability import TextProfile
from bench.utils.cache import Cache

PROFILES = "text-profiles"


def keep_profile(results: Cache, key: str, cohort: Cohort, cache: Cache) -> None:
    """Learn and store the profile, under the key of the first fold's ground truth."""
    results.build(PROFILES, key, lambda folder: TextProfile.learn(cohort, cache).save(folder))


def profile_of(results: Cache, key: str, rows: list[Row], by_concepts: bool) -> TextProfile:
    """`by_concepts` says that the rows' observations are a terminology's concepts, and not words."""
    if results.has(PROFILES, key):
        return TextProfile.load(results.path(PROFILES, key))
    keys = {name: key for row in rows for name, key in row.folds[0].featurisers.items()}
    folders = {name: stored(results, "featurisers", key) for name, key in keys.items()}
    return TextProfile.from_vocabulary(migrate.known_words(folders, by_concepts))
