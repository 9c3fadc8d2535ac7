"""Turns the history of a run into its summary."""
