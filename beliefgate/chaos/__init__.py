"""Seeded random scenarios and faults, checked against what must hold whatever breaks."""
