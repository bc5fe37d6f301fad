"""Diagnosis codes to groups: HCUP's Clinical Classifications Software (CCS), and the 25 phenotypes among them."""
