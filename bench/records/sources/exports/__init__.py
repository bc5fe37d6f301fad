"""What the readers of a hospital's own export, `omop` and `fhir`, share. Nothing heavy is imported here."""
