"""Scores, the report, the speed benchmark and the doctor's checks."""
