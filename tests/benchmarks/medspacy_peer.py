"""medspaCy's fastest set-up, run by its own Python: reads texts and terms as JSON, prints CPU seconds and mentions."""

import json
import sys
import time

import medspacy  # noqa: F401  (registers its components)
import spacy
from medspacy.ner import TargetRule

texts, terms = json.load(sys.stdin)
nlp = spacy.blank("en")
for component in ("sentencizer", "medspacy_target_matcher", "medspacy_context", "medspacy_sectionizer"):
    nlp.add_pipe(component)
nlp.get_pipe("medspacy_target_matcher").add([TargetRule(term, concept) for concept, term in terms])
list(nlp.pipe(texts[:50]))

start = time.process_time()
mentions = sum(len(note.ents) for note in nlp.pipe(texts))
print(json.dumps([time.process_time() - start, mentions]))
