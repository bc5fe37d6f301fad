"""What several tasks share: when a note is known, who is one person, labels, and the assembly of a cohort."""
