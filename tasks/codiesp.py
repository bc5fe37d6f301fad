"""Six conditions in CodiEsp's case reports: real clinical text that needs no credentials."""

from bench.core.cohort import Cohort
from bench.core.records import Records
from bench.core.task import Task, TaskCard, TaskOptions

from .common.labelled import LABEL, labelled_cohort

ICD10 = {
    "hypertension": "I1[0-35]",  # I10-I13, I15
    "diabetes": "E0[89]|E1[013]",  # E08-E11, E13
    "cancer": "C",
    "anemia": "D5[0-9]|D6[0-4]",  # D50-D64
    "kidney_disease": "N1[7-9]",  # N17-N19
    "infection": "A|B",
}
"""What a diagnosis code of each label begins with."""


class CodiEsp(Task):
    card = TaskCard(
        name="codiesp",
        summary="Recognise six conditions in 1,000 published case reports",
        sources=("codiesp",),
        public=True,
        descriptions={"infection": "an infectious or parasitic disease"},
    )

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        options.refuse("the labels describe the report itself", "horizon")
        conditions = ", ".join(
            f"""coalesce(bool_or(regexp_matches(code, '^({prefixes})')), false) AS "{LABEL}{name}" """
            for name, prefixes in ICD10.items()
        )
        with records.connect("labels", "diagnoses") as database:
            labels = database.sql(
                f"SELECT patient_id, visit_id, split, {conditions}"
                " FROM labels LEFT JOIN diagnoses USING (patient_id, visit_id) GROUP BY ALL"
            ).to_arrow_table()
        remark = "CodiEsp (Miranda-Escalada and others, CC BY 4.0): machine-translated English, with an official split."
        return labelled_cohort(records, options, labels, remarks=[remark])
