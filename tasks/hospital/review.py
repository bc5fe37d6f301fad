"""What the labels rest on: the decisions that a chart review can check, and the share of each kind of evidence."""

import pyarrow as pa

from .builder import CohortBuilder
from .definition import Outcome
from .selection import BY_NOTES, EARLY, coded

_QUESTIONS = {
    "positive": "Does this show that the patient had the disease in this stay?",
    "exclusion": "Is the rule right about this admission?",
    "near miss": "Is it right that this does not count as the disease in this stay?",
}
_REMAINING = "JOIN admissions USING (visit_id) WHERE reason IS NULL"


def decisions(builder: CohortBuilder, label: str, outcome: Outcome) -> pa.Table:
    """`Cohort.decisions`: the evidence that dated or excluded each admission, or that a rule passed over."""
    said = "visit_id, time, words, excerpt"
    first = "FROM evidence JOIN admissions USING (visit_id) WHERE time = event_time"
    found = [
        f"SELECT 'positive' AS kind, rule, {said} {first} AND reason IS NULL",
        f"SELECT 'exclusion', reason, {said} {first} AND reason = '{EARLY}'",
        *(
            f"SELECT 'exclusion', reason, {said} FROM mentioned JOIN admissions USING (visit_id)"
            f" WHERE reason = '{reason}' AND {condition}"
            for reason, condition in BY_NOTES.items()
        ),
        f"SELECT 'near miss', reading, {said} FROM mentioned {_REMAINING} AND NOT positive AND NOT affirmed",
        *(
            f"SELECT 'near miss', '{each.dilution.name}', visit_id, time, words, NULL FROM ({each.dilution.draws})"
            f" {_REMAINING} AND NOT positive"
            for each in outcome.criteria
            if each.dilution and builder.strict
        ),
    ]
    questions = " ".join(f"WHEN '{kind}' THEN '{question}'" for kind, question in _QUESTIONS.items())
    # The letter keeps a spreadsheet from reading an item as a number.
    item = "'r' || md5(concat_ws('|', $label, patient_id, visit_id, kind, rule, time, words, excerpt))[:12]"
    return builder.database.sql(
        f"""
        SELECT {item} AS item, kind, rule, patient_id, visit_id, time, words AS evidence,
            regexp_replace(coalesce(excerpt, words), '\\s*\\n\\s*', '\n', 'g') AS sentence,
            CASE kind {questions} END AS question
        FROM ({" UNION ALL ".join(found)}) JOIN (SELECT patient_id, visit_id FROM admissions) USING (visit_id)
        QUALIFY row_number() OVER (PARTITION BY visit_id, kind, rule ORDER BY item) = 1
        ORDER BY kind DESC, rule, item
        """,
        params={"label": label},
    ).to_arrow_table()


def evidence_counts(builder: CohortBuilder, outcome: Outcome) -> dict[str, int]:
    """`Cohort.evidence`: the positives with each set of kinds of evidence, as in CANTRIP's figure 1."""
    kinds = f"""
        SELECT DISTINCT visit_id, if(column_name = 'note_time', 'notes', rule) AS source FROM evidence
        UNION SELECT visit_id, 'discharge code' FROM admissions WHERE {coded(builder, "codes", outcome.codes)}
    """
    sets = builder.database.sql(f"""
        SELECT kinds, count(*) FROM (
            SELECT string_agg(source, ' + ' ORDER BY source) AS kinds
            FROM ({kinds}) {_REMAINING} AND positive GROUP BY visit_id
        ) GROUP BY kinds ORDER BY 2 DESC, kinds
    """)
    return dict(sets.fetchall())
