"""Turns a sweep into one HTML page."""
