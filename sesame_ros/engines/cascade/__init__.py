"""The cascade behind `small`. Start at engine.py."""
