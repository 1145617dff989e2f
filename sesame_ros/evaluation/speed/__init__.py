"""Timing, always beside a baseline from the same run."""
