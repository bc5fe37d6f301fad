"""What each note says of an outcome, by its phrases and, given a terminology, by its seed concepts."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.core import versions
from bench.core.errors import UserError
from bench.records.stream.tables import ROW_GROUP
from bench.text import Flag, annotate, concept_ids, load_terminology, rules_key
from bench.text.batches import map_notes
from bench.utils.cache import digest
from bench.utils.progress import progress

from . import phrases
from .definition import Wording
from .examples import FEWEST_OBSERVATIONS
from .ward import Ward
from .wordings import BUILT_IN

log = logging.getLogger(__name__)

_BY_PHRASE = """
    SELECT note_id, kept AND NOT chronic AS affirmed, NOT colon AS matched, NOT negated AS unnegated,
        (historical OR section = 'past_medical_history') AND section IS DISTINCT FROM 'family_history'
            AND NOT (negated OR uncertain OR hypothetical OR other_person) AS past
    FROM phrases WHERE wording = {position}
"""
_DOUBTED = int(Flag.NEGATED | Flag.UNCERTAIN | Flag.HYPOTHETICAL | Flag.OTHER_PERSON)
_BY_CONCEPT = f"""
    SELECT note_id, flag & {Flag.KEPT:d} > 0 AS affirmed, affirmed AS matched, flag & {Flag.NEGATED:d} = 0 AS unnegated,
        flag & {Flag.HISTORICAL | _DOUBTED:d} = {Flag.HISTORICAL:d} AS past
    FROM (SELECT note_id, unnest(concept) AS id, unnest(flags) AS flag FROM annotations)
    SEMI JOIN descendants USING (id)
"""


def _view_phrases(ward: Ward, wordings: Sequence[Wording]) -> None:
    def make(folder: Path) -> None:
        candidates = folder / "candidates.parquet"
        with progress("Searching the notes"):
            chosen = ward.database.sql(f"SELECT note_id, text FROM notes WHERE {phrases.could_hold(wordings)}")
            chosen.write_parquet(str(candidates), row_group_size=ROW_GROUP)
        find = partial(phrases.find_phrases, wordings, phrases.terminology_of(wordings))
        pq.write_table(pa.concat_tables(map_notes(find, candidates)), folder / "phrases.parquet")
        candidates.unlink()

    key = digest(versions.COHORT, versions.TEXT, rules_key(), wordings, ward.key(["notes"]))
    file = ward.records.cache.build("phrases", key, make) / "phrases.parquet"
    ward.database.register("phrases", pq.read_table(file))


def _view_annotations(ward: Ward) -> None:
    """The text pass that the models' observations come from too."""
    records = ward.records
    files = annotate(records.parquet("notes"), ward.options.terminology, records.cache).files
    ward.database.read_parquet([str(file) for file in files]).create_view("annotations")


def _descendants(ward: Ward, wording: Wording) -> set[str]:
    if ward.options.terminology is None:
        if wording.seeds and not wording.phrases:
            raise UserError("The outcome's seeds need a terminology.", "Give --terminology, or add phrases.")
        return set()
    found = load_terminology(ward.options.terminology, ward.records.cache).descendants(wording.seeds)
    if wording.seeds and not found:
        log.warning("The terminology has none of the seeds %s, so only phrases count.", ", ".join(wording.seeds))
    return found


def _has_notes(ward: Ward) -> bool:
    return ward.number("SELECT count(*) FROM headings") > 0


def find_outcome(ward: Ward, wording: Wording) -> None:
    """Make `mentions`, with a row for each mention of the outcome in a note.

    It is `affirmed` if it is evidence under `strict`, `matched` if under `paper`, and `past` if it is past history.
    """
    wordings = BUILT_IN if wording in BUILT_IN else (wording,)
    _view_phrases(ward, wordings)
    queries = [_BY_PHRASE.format(position=wordings.index(wording))]
    if (descendants := _descendants(ward, wording)) and _has_notes(ward):
        _view_annotations(ward)
        ward.database.register("descendants", pa.table({"id": concept_ids(sorted(descendants))}))
        queries.append(_BY_CONCEPT)
    ward.run(f"CREATE TABLE mentions AS {' UNION ALL '.join(queries)}")


def count_observations(ward: Ward) -> None:
    """Give `snapshots` the column `distinct_observations`. It is exact up to the fewest that a snapshot needs."""
    ward.run("ALTER TABLE snapshots ADD COLUMN distinct_observations INTEGER DEFAULT 0")
    if not _has_notes(ward):
        return
    _view_annotations(ward)
    ward.run(f"""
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
