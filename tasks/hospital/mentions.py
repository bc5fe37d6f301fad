"""What each note says of an outcome, by its phrases and, given a terminology, by its seed concepts."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.core import versions
from bench.core.errors import UserError
from bench.core.records import ROW_GROUP
from bench.text import Flag, annotate, concept_ids, load_terminology, rules_key
from bench.text.batches import map_notes
from bench.utils.cache import digest
from bench.utils.progress import progress

from . import phrases
from .builder import CohortBuilder
from .definition import OutcomeTerms
from .prediction_times import FEWEST_OBSERVATIONS
from .terms import BUILT_IN

_BY_PHRASE = """
    SELECT note_id, kept AND NOT chronic AS affirmed, NOT colon AS matched, NOT negated AS unnegated,
        (historical OR section = 'past_medical_history') AND section IS DISTINCT FROM 'family_history'
            AND NOT (negated OR uncertain OR hypothetical OR other_person) AS past
    FROM phrases WHERE outcome = {position}
"""
_DOUBTED = int(Flag.NEGATED | Flag.UNCERTAIN | Flag.HYPOTHETICAL | Flag.OTHER_PERSON)
_BY_CONCEPT = f"""
    SELECT note_id, flag & {Flag.KEPT:d} > 0 AS affirmed, affirmed AS matched, flag & {Flag.NEGATED:d} = 0 AS unnegated,
        flag & {Flag.HISTORICAL | _DOUBTED:d} = {Flag.HISTORICAL:d} AS past
    FROM (SELECT note_id, unnest(concept) AS id, unnest(flags) AS flag FROM annotations)
    SEMI JOIN descendants USING (id)
"""


def _view_phrases(builder: CohortBuilder, outcomes: Sequence[OutcomeTerms]) -> None:
    def make(folder: Path) -> None:
        candidates = folder / "candidates.parquet"
        with progress("Searching the notes"):
            chosen = builder.database.sql(f"SELECT note_id, text FROM notes WHERE {phrases.could_hold(outcomes)}")
            chosen.write_parquet(str(candidates), row_group_size=ROW_GROUP)
        find = partial(phrases.find_phrases, outcomes, phrases.terminology_of(outcomes))
        pq.write_table(pa.concat_tables(map_notes(find, candidates)), folder / "phrases.parquet")
        candidates.unlink()

    key = digest(versions.COHORT, versions.TEXT, rules_key(), _BY_PHRASE, outcomes, builder.content_keys(["notes"]))
    file = builder.records.cache.build("phrases", key, make) / "phrases.parquet"
    builder.database.register("phrases", pq.read_table(file))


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
    """Make `mentions`, with a row for each mention of the outcome in a note.

    It is `affirmed` if it is evidence under `strict`, `matched` if under `paper`, and `past` if it is past history.
    """
    outcomes = BUILT_IN if terms in BUILT_IN else (terms,)
    _view_phrases(builder, outcomes)
    queries = [_BY_PHRASE.format(position=outcomes.index(terms))]
    if (descendants := _descendants(builder, terms)) and _has_notes(builder):
        _view_annotations(builder)
        builder.database.register("descendants", pa.table({"id": concept_ids(sorted(descendants))}))
        queries.append(_BY_CONCEPT)
    builder.run(f"CREATE TABLE mentions AS {' UNION ALL '.join(queries)}")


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
