"""From the flat tables of `rows` to ours. Each table made here has a `fault` where a row is left out."""

from bench.records.sources.exports import rules
from bench.utils.sql_dates import at_midnight, latest

REPEATED = "the export has a later copy of it"
CLASSES = {"inpatient": ("IMP", "ACUTE", "NONAC"), "emergency": ("EMER",), "outpatient": ("AMB",)}
DEEPEST = 50
"""The longest chain of links that is followed, so that a circle of them ends."""


def _current(table: str) -> str:
    """Of the copies of one resource, as overlapping exports hold them, the last to be updated counts."""
    return f"""
    SELECT flat.* REPLACE (if(place - part <> last, '{REPEATED}', fault) AS fault)
    FROM {table} flat LEFT JOIN (
        SELECT type, id, arg_max(place, (coalesce(updated, '-infinity'), place)) AS last FROM {table}
        WHERE id NOTNULL AND part = 0 GROUP BY ALL HAVING count(*) > 1
    ) USING (type, id)"""


def _roots(links: str) -> str:
    """For each `id` of the links (id, next), the `root` at the end of its chain. That of a circle is its least id."""
    return f"""
    WITH RECURSIVE links AS ({links}), chains AS (
        SELECT id, next AS root, 1 AS steps FROM links
        UNION ALL SELECT chains.id, next, steps + 1 FROM chains JOIN links ON root = links.id WHERE steps < {DEEPEST}
    )
    SELECT id, if(max(steps) < {DEEPEST}, arg_max(root, steps), min(root)) AS root, max(steps) AS steps
    FROM chains GROUP BY id"""


def _names(table: str) -> str:
    """Each `alias` by which a reference can name a resource. An identifier that several share names none."""
    return f"""
    SELECT id AS alias, id FROM {table} WHERE id NOTNULL
    UNION SELECT alias, min(id) FROM (SELECT unnest(aliases) AS alias, id FROM {table})
        WHERE alias NOT IN (SELECT id FROM {table} WHERE id NOTNULL) GROUP BY alias HAVING count(DISTINCT id) = 1"""


def _resolved(table: str) -> str:
    """With `patient_id`, and the `visit_id` and end of any visit. A row with no subject takes its visit's."""
    return f"""
    SELECT flat.*, coalesce(named.patient_id, patient, visits.patient_id) AS patient_id, visits.visit_id,
        discharge_time AS visit_end
    FROM ({_current(table)}) flat LEFT JOIN patient_names named ON patient = named.alias
    LEFT JOIN (SELECT alias, visits.* FROM visit_names JOIN visits USING (visit_id)) visits
        ON encounter = visits.alias"""


_SUCCESSORS = """
SELECT people.id, coalesce(aliases.id, successor) AS next
FROM people LEFT JOIN aliases ON successor = alias WHERE successor NOTNULL AND fault ISNULL"""
_BY_CLASS = " ".join(f"WHEN upper(class_code) IN {list(codes)} THEN '{kind}'" for kind, codes in CLASSES.items())
_KIND = f"""CASE {_BY_CLASS} ELSE {rules.kind_named("concat_ws(' ', class_name, class_code)")} END"""
# A ward stay or a consultation within a stay is no visit of its own, or each transfer would be a readmission.
_PARTS = """
SELECT child.id, parent.id AS next
FROM encounters child JOIN aliases ON child.parent = alias JOIN encounters parent ON parent.id = aliases.id
WHERE child.fault ISNULL AND parent.fault ISNULL AND parent.kind IN ('inpatient', child.kind)"""
_GIVEN_VISITS = f"""
SELECT patient_id, id AS visit_id, start AS admit_time, finish AS end_time, ongoing, kind, admission_source, site,
    CASE WHEN regexp_matches(priority, '^EL\\b') THEN true WHEN regexp_matches(priority, '^(EM|UR)\\b') THEN false
        ELSE {rules.says_elective("concat_ws(' ', priority, admission_source)")} END AS elective,
    if(regexp_matches(disposition, '^(20|4[012])\\b'), true, {rules.says_died("disposition")}) AS died
FROM encounters WHERE fault ISNULL"""

PEOPLE_AND_VISITS = f"""
CREATE TABLE people AS {_current("Patient")};
CREATE TABLE aliases AS {_names("people")};
CREATE TABLE patient_names AS
    SELECT alias, coalesce(root, id) AS patient_id FROM aliases LEFT JOIN ({_roots(_SUCCESSORS)}) USING (id);
CREATE TABLE patients AS
    SELECT patient_id, first(try_cast((birthDate || '-01-01')[:10] AS TIMESTAMP) ORDER BY merged, id) AS birth_time,
        first(sex ORDER BY merged, id) AS sex, first(race ORDER BY merged, id) AS race,
        min(deceasedDateTime) AS death_time
    FROM (SELECT *, id <> patient_id AS merged FROM people JOIN patient_names ON id = alias WHERE fault ISNULL)
    GROUP BY patient_id;

CREATE TABLE encounters AS
    SELECT flat.* REPLACE (coalesce(fault, CASE WHEN id ISNULL THEN 'no id' WHEN patient ISNULL THEN 'no patient'
            WHEN start ISNULL THEN 'no date' END) AS fault),
        coalesce(patient_id, patient) AS patient_id, {_KIND} AS kind
    FROM ({_current("Encounter")}) flat LEFT JOIN patient_names ON patient = alias;
CREATE OR REPLACE TABLE aliases AS {_names("encounters")};
CREATE TABLE visit_names AS
    SELECT alias, coalesce(root, id) AS visit_id FROM aliases LEFT JOIN ({_roots(_PARTS)}) USING (id);
UPDATE encounters SET fault = 'part of another encounter, which gets its notes and events'
    WHERE fault ISNULL AND id IN (SELECT alias FROM visit_names WHERE alias <> visit_id);
CREATE TABLE visits AS {rules.visits_sql(_GIVEN_VISITS, "FROM patients")};
"""

# A note is known at the latest of its times. One that gives only the start of its care waits for its visit's end
# or, without that, for its last update.
_KNOWN = f"""greatest(
    {latest("creation")}, {latest("issued")}, {latest("start")}, {latest("finish")}, if(amended, updated, NULL),
    if(coalesce(creation, issued, finish) ISNULL, coalesce({latest("visit_end")}, updated), NULL))"""
_REPLACEMENTS = """
SELECT new.place AS id, min(old.place) AS next
FROM (SELECT place, patient_id, unnest(replaces) AS replaced FROM documents WHERE fault ISNULL) new
JOIN documents old ON old.id = replaced AND old.patient_id = new.patient_id AND old.place <> new.place
WHERE old.fault ISNULL AND old.type = 'DocumentReference' GROUP BY ALL"""
DOCUMENTS = f"""
CREATE TABLE documents AS
    SELECT doc.place, part, type, doc.id, patient_id, visit_id, replaces,
        coalesce(attached.content, doc.content) AS content, coalesce(attached.place, doc.place) AS text_place,
        coalesce(creation, if(type = 'DocumentReference', issued, NULL), finish, issued, start, visit_end)
            AS chart_time,
        {_KNOWN} AS store_time, least(creation, issued, start, finish) AS earliest,
        {rules.category("summary", "name", "nullif(words, '')")} AS category,
        coalesce(if(attached.place ISNULL, doc.fault, attached.fault),
            CASE WHEN patient_id ISNULL THEN 'no patient' WHEN chart_time ISNULL THEN 'no date'
                WHEN coalesce(creation, issued, finish, visit_end, updated) ISNULL THEN 'only its start is dated'
            END) AS fault
    FROM ({_resolved("Document")}) doc LEFT JOIN (
        SELECT id, place, fault, content FROM ({_current("Document")})
        WHERE type = 'Binary' AND fault IS DISTINCT FROM '{REPEATED}'
    ) attached ON binary_id = attached.id AND doc.fault <> '{REPEATED}'
    WHERE type <> 'Binary';

-- US Core has a server give one note as both resources. The document stays, and is known when both are.
CREATE TABLE repeats AS
    SELECT report.place AS report, report.store_time AS known, report.visit_id AS visit,
        arg_min(doc.place, (abs(epoch(doc.store_time - report.store_time)), doc.place)) AS document
    FROM (FROM documents WHERE type = 'DiagnosticReport' AND fault ISNULL) report
    JOIN (FROM documents WHERE type = 'DocumentReference' AND fault ISNULL) doc USING (patient_id, content)
    WHERE report.visit_id = doc.visit_id OR report.earliest <= doc.store_time + INTERVAL 1 DAY
        AND doc.earliest <= report.store_time + INTERVAL 1 DAY
    GROUP BY ALL;
UPDATE documents SET fault = 'it repeats a DocumentReference' WHERE place IN (SELECT report FROM repeats);
UPDATE documents SET store_time = greatest(store_time, known), visit_id = coalesce(visit_id, visit)
    FROM (SELECT document, max(known) AS known, min(visit) AS visit FROM repeats GROUP BY ALL) WHERE place = document;

CREATE TABLE replacements AS {_roots(_REPLACEMENTS)};
"""
# A version is never known before the one that it replaces.
NOTES = f"""
SELECT text_place, place AS note_id, patient_id, visit_id, chart_time,
    if(first_version ISNULL, store_time, max(store_time) OVER versions) AS store_time,
    {at_midnight("chart_time")} AS date_only, category,
    first_version, (row_number() OVER versions)::INTEGER AS version
FROM documents LEFT JOIN (
    SELECT id AS place, root AS first_version, steps FROM replacements WHERE id <> root
    UNION SELECT root, root, 0 FROM replacements
) USING (place)
WHERE fault ISNULL
WINDOW versions AS (PARTITION BY coalesce(first_version, place) ORDER BY steps, documents.store_time, place)
ORDER BY text_place, place
"""

# An onset is often backdated, so a condition with neither a date of record nor a visit is never an input.
FACTS = f"""
CREATE VIEW dated_facts AS
    SELECT type, part, patient_id, visit_id, coalesce(effective, recorded, visit_end) AS time,
        {latest("recorded")} AS store_time, at_end, codes, number, answer,
        type = 'Condition' AND recorded ISNULL AND visit_id ISNULL AS backdated,
        coalesce(fault, CASE WHEN patient_id ISNULL THEN 'no patient' WHEN time ISNULL THEN 'no date'
            WHEN len(codes) = 0 THEN 'no code' END) AS fault
    FROM ({_resolved("Fact")})
"""
_USABLE = "FROM dated_facts WHERE fault ISNULL"
EVENTS = rules.events_sql(f"SELECT *, unnest(codes) AS code FROM ({rules.held_sql(_USABLE, 'FROM visits')})")
FEATURES = rules.features_sql(
    f"SELECT *, codes[1] AS code FROM ({rules.held_sql(f'{_USABLE} AND NOT backdated', 'FROM visits')})"
)


def faults_of(table: str) -> str:
    return f"SELECT type || ': ' || fault, count(*) FROM {table} WHERE fault NOTNULL AND part = 0 GROUP BY 1 ORDER BY 1"
