"""Older stored formats, read as today's."""
