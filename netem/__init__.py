"""The medium: link windows, impairments and the byte ledger. Pure and seeded."""
