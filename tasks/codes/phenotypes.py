"""The 25 phenotypes of Harutyunyan and others (2019): CCS groups, each of the type acute, mixed or chronic."""

TYPES = {
    "acute": {
        2: "septicemia",
        55: "fluid_disorder",
        100: "myocardial_infarction",
        109: "stroke",
        122: "pneumonia",
        130: "pleural_disease",
        131: "respiratory_failure",
        133: "lower_respiratory_disease",
        134: "upper_respiratory_disease",
        153: "gastrointestinal_bleeding",
        157: "acute_renal_failure",
        238: "complication_of_care",
        249: "shock",
    },
    "mixed": {
        50: "complicated_diabetes",
        105: "conduction_disorder",
        106: "dysrhythmia",
        108: "heart_failure",
        151: "liver_disease",
    },
    "chronic": {
        49: "diabetes",
        53: "lipid_disorder",
        98: "hypertension",
        99: "complicated_hypertension",
        101: "coronary_disease",
        127: "copd",
        158: "chronic_kidney_disease",
    },
}
BY_TYPE = {kind: tuple(groups) for kind, groups in TYPES.items()}
BY_GROUP = {name: (group,) for groups in TYPES.values() for group, name in groups.items()}
"""Two sets of labels, with the CCS groups behind each label."""
