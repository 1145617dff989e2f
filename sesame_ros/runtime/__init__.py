"""Plumbing under the models: devices, downloads, checkpoints, precision and settings."""
