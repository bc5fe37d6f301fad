"""The cohort rules that all hospital-acquired outcomes share."""
