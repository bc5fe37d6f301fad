"""The three hospital-acquired diseases. Each has two exposures, and the second harms most if it follows the first."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Disease:
    """A disease's risk and wording. `primers` are sentences about its first exposure, and `insults` its second."""

    name: str
    task: str
    icd9: str
    icd10: str
    baseline: float
    """The log-odds of onset on one day, without any risk factor."""
    per_decade: float
    factors: dict[str, float]
    """What each condition adds to the log-odds."""
    primers: tuple[str, ...]
    insults: tuple[str, ...]
    all_clear: tuple[str, ...]
    """Sentences for a day without either exposure, in many of the same words."""
    names: tuple[str, ...]
    decoys: tuple[str, ...]
    """Sentences that name the disease and are no evidence of it."""


KIDNEY_INJURY = Disease(
    name="kidney_injury",
    task="haaki",
    icd9="5849",
    icd10="N179",
    baseline=-5.6,
    per_decade=0.15,
    factors={"chronic_kidney_disease": 1.6, "septicemia": 1.3, "heart_failure": 0.9, "diabetes": 0.6, "shock": 1.0},
    primers=("Hypotensive overnight, given fluid bolus.", "Hypotension to the 80s.", "Dehydrated, fluid bolus given."),
    insults=("CT with IV contrast today.", "Started vancomycin and gentamicin.", "Contrast given for angiogram."),
    all_clear=("No hypotension.", "CT done, no contrast.", "No need for vancomycin."),
    names=("acute kidney injury", "acute renal failure"),
    decoys=("No evidence of acute kidney injury.", "At risk for acute renal failure.", "Acute kidney injury: none."),
)
PRESSURE_INJURY = Disease(
    name="pressure_injury",
    task="hapi",
    icd9="70703",
    icd10="L89152",
    baseline=-5.6,
    per_decade=0.3,
    factors={"stroke": 1.6, "respiratory_failure": 1.4, "complicated_diabetes": 1.1, "shock": 1.0, "diabetes": 0.6},
    primers=("Sedated and immobile.", "Now on strict bedrest.", "Immobile, needs full assist to turn."),
    insults=("Incontinent of stool, skin moist.", "Diarrhea, skin macerated.", "Incontinent, linens wet."),
    all_clear=("Not sedated.", "No diarrhea.", "Not incontinent."),
    names=("pressure ulcer", "decubitus ulcer", "pressure sore"),
    decoys=("No pressure ulcer seen.", "At risk for pressure ulcer.", "Pressure ulcer: none."),
)
ANEMIA = Disease(
    name="anemia",
    task="haa",
    icd9="2851",
    icd10="D62",
    baseline=-5.5,
    per_decade=0.1,
    factors={"gastrointestinal_bleeding": 1.8, "liver_disease": 1.2, "chronic_kidney_disease": 1.0, "dysrhythmia": 0.8},
    primers=("Heparin drip started.", "Started on warfarin and heparin.", "Anticoagulation begun."),
    insults=("Surgery today, drain placed.", "Biopsy done, oozing at site.", "Drain placed, oozing noted."),
    all_clear=("Not on heparin.", "No oozing.", "No need for surgery."),
    names=("anemia", "blood loss anemia"),
    decoys=("No signs of anemia.", "Mother has anemia.", "Anemia: none."),
)
DISEASES = (KIDNEY_INJURY, PRESSURE_INJURY, ANEMIA)
