"""Datasets, bags, metrics and the report."""
