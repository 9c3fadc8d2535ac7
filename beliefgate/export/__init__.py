"""A run's record as files for other tools: tables, an array and a picture."""

from beliefgate.export.files import export_record

__all__ = ["export_record"]
