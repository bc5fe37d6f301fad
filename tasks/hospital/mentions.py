"""What each note says of an outcome, by its phrases and, given a terminology, by its seed concepts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.core import versions
from bench.core.errors import UserError
from bench.core.records import ROW_GROUP
from bench.text import Flag, annotate, concept_ids, load_terminology, rules_key
from bench.text.batches import NoteBatch, map_notes
from bench.text.terminologies import terminology_key
from bench.utils.progress import progress
from bench.utils.serialise import digest

from .builder import CohortBuilder
from .definition import OutcomeTerms
from .evidence.phrases import CONCEPT, PhraseFinder, find_concepts
from .evidence.readings import Reading
from .prediction_times import FEWEST_OBSERVATIONS
from .terms import BUILT_IN


def _found(builder: CohortBuilder, chosen: str, find: Callable[[NoteBatch], pa.Table], *key: object) -> pa.Table:
    """What `find` gives for the notes that meet an SQL condition. `key` is whatever else decides it."""

    def make(folder: Path) -> None:
        candidates = folder / "candidates.parquet"
        with progress("Searching the notes"):
            notes = builder.database.sql(f"SELECT note_id, text FROM notes WHERE {chosen}")
            notes.write_parquet(str(candidates), row_group_size=ROW_GROUP)
        pq.write_table(pa.concat_tables(map_notes(find, candidates)), folder / "mentions.parquet")
        candidates.unlink()

    whole_key = digest(versions.COHORT, rules_key(), builder.content_keys(["notes"]), key)
    return pq.read_table(builder.records.cache.build("mentions", whole_key, make) / "mentions.parquet")


def _by_phrase(builder: CohortBuilder, terms: OutcomeTerms) -> pa.Table:
    outcomes = BUILT_IN if terms in BUILT_IN else (terms,)
    finder = PhraseFinder(outcomes if builder.strict else [each.of_the_paper() for each in outcomes])
    found = _found(builder, finder.could_hold(), finder.find, finder.outcomes)
    return found.filter(pc.field("outcome") == outcomes.index(terms))


def _by_concept(builder: CohortBuilder, terms: OutcomeTerms, path: Path, tree: list[str]) -> pa.Table:
    cache = builder.records.cache
    _view_annotations(builder)
    builder.database.register("tree", pa.table({"id": concept_ids(tree)}))
    holding = "SELECT note_id FROM (SELECT note_id, unnest(concept) AS id FROM annotations) SEMI JOIN tree USING (id)"
    find = partial(find_concepts, terms, load_terminology(path, cache), tree)
    return _found(builder, f"note_id IN ({holding})", find, terms, terminology_key(path, cache))


def _view_annotations(builder: CohortBuilder) -> None:
    """Make the view `annotations`: every note's concepts. The models' observations come from the same cached files."""
    records = builder.records
    files = annotate(records.parquet("notes"), builder.options.terminology, records.cache).files
    builder.database.read_parquet([str(file) for file in files]).create_view("annotations")


def _descendants(builder: CohortBuilder, terms: OutcomeTerms) -> set[str]:
    """The concepts at or below the seeds. A user's own seeds must be found; a built-in outcome's may go unused."""
    options, seeds = builder.options, ", ".join(terms.seeds)
    found: set[str] = set()
    if options.terminology:
        found = load_terminology(options.terminology, builder.records.cache).descendants(terms.seeds)
    if found or not seeds:
        return found
    if terms not in BUILT_IN and not options.trained_on:
        if options.terminology:
            raise UserError(f"The terminology has none of the seeds {seeds}.", "Correct them, or remove `seeds`.")
        raise UserError("The outcome's seeds need a terminology.", "Give --terminology, or remove `seeds`.")
    if options.terminology:
        builder.remarks.append(f"The terminology has none of the seeds {seeds}, so only phrases are evidence in notes.")
    return found


def _has_notes(builder: CohortBuilder) -> bool:
    return builder.number("SELECT count(*) FROM note_metadata") > 0


def find_outcome(builder: CohortBuilder, terms: OutcomeTerms) -> None:
    """Make `mentions`: note_id, wording, reading, words and excerpt of each mention of the outcome in a note.

    It is `affirmed` if the protocol counts it, and `unnegated` unless it is negated or means something else.
    """
    found, path = [_by_phrase(builder, terms)], builder.options.terminology
    if (tree := sorted(_descendants(builder, terms))) and path and _has_notes(builder):
        found.append(_by_concept(builder, terms, path, tree))
    builder.database.register("found", pa.concat_tables(found))
    if builder.strict:
        reading, affirmed = "reading", f"reading IN ('{Reading.EVIDENCE}', '{Reading.ON_ADMISSION}')"
    else:
        reading = f"if(wording = '{CONCEPT}', 'not kept', 'before a colon')"
        affirmed = f"if(wording = '{CONCEPT}', kept, NOT before_colon)"
    builder.run(f"""
        CREATE TABLE mentions AS
        SELECT note_id, start, wording, words, excerpt, {affirmed} AS affirmed, {reading} AS reading,
            found.reading = '{Reading.EVIDENCE}'
                OR NOT (negated OR found.reading = '{Reading.OTHER_SENSE}') AS unnegated
        FROM found
    """)


def count_observations(builder: CohortBuilder) -> None:
    """Give `snapshots` the column `distinct_observations`. Counts above `FEWEST_OBSERVATIONS` may be too low."""
    builder.run("ALTER TABLE snapshots ADD COLUMN distinct_observations INTEGER DEFAULT 0")
    if not _has_notes(builder):
        return
    _view_annotations(builder)
    builder.run(f"""
        WITH observed AS (
            SELECT note_id, list_distinct(list_where(concept, [flag & {Flag.KEPT:d} > 0 FOR flag IN flags])) AS ids
            FROM annotations
        ), counted AS (
            SELECT visit_id, day, list_unique(flatten(list(ids[:{FEWEST_OBSERVATIONS}]))) AS count
            FROM (SELECT visit_id, day, unnest(notes) AS note_id FROM snapshots) JOIN observed USING (note_id)
            GROUP BY ALL
        )
        UPDATE snapshots SET distinct_observations = count FROM counted
        WHERE snapshots.visit_id = counted.visit_id AND snapshots.day = counted.day
    """)
