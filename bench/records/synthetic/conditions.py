"""The conditions that a patient may have: one for each of the 25 phenotypes."""

from typing import NamedTuple


class Diagnosis(NamedTuple):
    name: str
    kind: str
    """An acute condition belongs to one admission. A mixed or chronic one stays for life."""
    share: float
    icd9: str
    icd10: str
    phrases: str
    """What notes call it, separated by `|`."""
    follows: str = ""
    """A condition that makes this one likelier."""

    @property
    def words(self) -> list[str]:
        return self.phrases.split("|")


# fmt: off
CONDITIONS = (
    Diagnosis("diabetes", "chronic", 0.18, "25000", "E119", "type 2 diabetes|DM2|diabetes on metformin"),
    Diagnosis("lipid_disorder", "chronic", 0.22, "2724", "E785", "hyperlipidemia|HLD|high cholesterol", "diabetes"),
    Diagnosis("hypertension", "chronic", 0.32, "4019", "I10", "hypertension|HTN|high blood pressure"),
    Diagnosis("coronary_disease", "chronic", 0.20, "41401", "I2510", "coronary artery disease|CAD|stable angina",
              "lipid_disorder"),
    Diagnosis("copd", "chronic", 0.10, "496", "J449", "COPD|emphysema|chronic bronchitis"),
    Diagnosis("chronic_kidney_disease", "chronic", 0.11, "5853", "N183", "chronic kidney disease|CKD stage 3",
              "diabetes"),
    Diagnosis("complicated_hypertension", "chronic", 0.06, "40290", "I119", "hypertensive heart disease|LVH",
              "hypertension"),
    Diagnosis("complicated_diabetes", "mixed", 0.06, "25060", "E1140", "diabetic neuropathy|diabetic retinopathy",
              "diabetes"),
    Diagnosis("conduction_disorder", "mixed", 0.06, "4263", "I447", "left bundle branch block|LBBB"),
    Diagnosis("dysrhythmia", "mixed", 0.22, "42731", "I4891", "atrial fibrillation|afib|atrial flutter"),
    Diagnosis("heart_failure", "mixed", 0.18, "4280", "I509", "congestive heart failure|CHF|HFrEF", "coronary_disease"),
    Diagnosis("liver_disease", "mixed", 0.08, "5715", "K7460", "cirrhosis|fatty liver"),
    Diagnosis("pneumonia", "acute", 0.09, "486", "J189", "pneumonia|PNA|lobar consolidation", "copd"),
    Diagnosis("septicemia", "acute", 0.10, "0389", "A419", "sepsis|septicemia|bacteremia", "pneumonia"),
    Diagnosis("shock", "acute", 0.05, "78552", "R6521", "shock|shock on pressors", "septicemia"),
    Diagnosis("fluid_disorder", "acute", 0.12, "2761", "E871", "hyponatremia|hyperkalemia|acidosis", "heart_failure"),
    Diagnosis("myocardial_infarction", "acute", 0.06, "41071", "I214", "myocardial infarction|NSTEMI",
              "coronary_disease"),
    Diagnosis("stroke", "acute", 0.05, "43491", "I639", "ischemic stroke|CVA", "dysrhythmia"),
    Diagnosis("pleural_disease", "acute", 0.05, "5119", "J90", "pleural effusion|pneumothorax", "heart_failure"),
    Diagnosis("respiratory_failure", "acute", 0.10, "51881", "J9600", "respiratory failure|ARDS", "pneumonia"),
    Diagnosis("lower_respiratory_disease", "acute", 0.04, "78630", "R042", "hemoptysis|lung nodule", "copd"),
    Diagnosis("upper_respiratory_disease", "acute", 0.04, "7847", "R040", "epistaxis|stridor"),
    Diagnosis("gastrointestinal_bleeding", "acute", 0.06, "5789", "K922", "GI bleed|melena|hematemesis",
              "liver_disease"),
    Diagnosis("complication_of_care", "acute", 0.08, "99859", "T814XXA", "wound infection|postoperative abscess"),
)
# fmt: on
ACUTE_RENAL_FAILURE = "acute_renal_failure"
"""The 25th phenotype. It is the outcome of a disease's course, so it is not drawn with the others."""

N2C2 = {
    "hyperlipidemia": ("lipid_disorder",),
    "hypertension": ("hypertension", "complicated_hypertension"),
    "cad": ("coronary_disease", "myocardial_infarction"),
    "diabetes": ("diabetes", "complicated_diabetes"),
}
"""The conditions behind each n2c2 label."""
