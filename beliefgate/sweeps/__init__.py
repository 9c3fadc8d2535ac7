"""Runs every combination of a scenario's axes many times, and keeps a row for each trial."""
