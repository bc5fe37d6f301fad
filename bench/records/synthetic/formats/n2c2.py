"""n2c2 2014 track 2: the three gold folders, with an XML file for each admission."""

import numpy as np

from bench.records.synthetic import prose
from bench.records.synthetic.admissions import FIRST_PATIENT
from bench.records.synthetic.conditions import N2C2
from bench.records.synthetic.formats import Files
from bench.records.synthetic.hospital import Hospital

_SET1, _SET2, _TEST = "training-RiskFactors-Gold-Set1", "training-RiskFactors-Gold-Set2", "testing-RiskFactors-Gold"
_FOLDERS = (_SET1, _TEST, _SET2, _TEST, _SET1)
_TIMES = ("before DCT", "during DCT", "after DCT")
_DOCUMENT = "<?xml version='1.0' encoding='UTF-8'?>\n<root>\n<TEXT><![CDATA[{}]]></TEXT>\n<TAGS>\n{}</TAGS>\n</root>\n"


def record_names(hospital: Hospital) -> list[str]:
    admissions = hospital.admissions
    patients = admissions.patient_id - FIRST_PATIENT + 100
    return [f"{patient}-{number + 1:02}" for patient, number in zip(patients, admissions.number, strict=True)]


def files(hospital: Hospital) -> Files:
    labels = {label: np.any([hospital.coded[name] for name in names], axis=0) for label, names in N2C2.items()}
    texts = prose.clinic_records(hospital).to_pylist()
    for row, name in enumerate(record_names(hospital)):
        tags = [
            (label.upper(), f'time="{time}" indicator="mention"')
            for label, present in labels.items()
            if present[row]
            for time in _TIMES
        ]
        tags += [("SMOKER", 'status="unknown"'), ("FAMILY_HIST", 'indicator="not present"')]
        elements = "".join(f'<{tag} id="DOC{i}" {attributes}/>\n' for i, (tag, attributes) in enumerate(tags))
        folder = _FOLDERS[hospital.admissions.patient_id[row] % len(_FOLDERS)]
        yield f"{folder}/{name}.xml", _DOCUMENT.format(texts[row], elements).encode()
