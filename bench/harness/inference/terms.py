"""Lists an export's terms for review, and takes out any that looks like an identifier."""

from collections.abc import Iterator
from pathlib import Path

from bench.core.features import FEATURISERS, FeatureOptions
from bench.harness.inference.stored_run import StoredRun
from bench.learn.features import featuriser
from bench.learn.features.identifiers import is_identifier
from bench.learn.features.vocabulary import read_vocabulary, write_vocabulary
from bench.utils.cache import Cache

TERMS = "terms.txt"


def shareable_terms(run: StoredRun, name: str, learned: Path) -> Iterator[str]:
    """The terms of a featuriser's copy in an export, once it has been rid of identifiers.

    A stored vocabulary can hold one if it was learned before they were kept out. Its place stays, so that the
    weights still line up, with a term that no note has.
    """
    terms = featuriser(name, FeatureOptions(), Cache(learned)).terms(learned)
    are_codes = FEATURISERS[name].reads != "notes" or (run.by_concepts and FEATURISERS[name].concepts)
    if not are_codes and any(map(is_identifier, terms)):
        kept = [f"<removed {id}>" if is_identifier(term) else term for id, term in enumerate(read_vocabulary(learned))]
        write_vocabulary(learned, kept)
    return (term for term in terms if are_codes or not is_identifier(term))
