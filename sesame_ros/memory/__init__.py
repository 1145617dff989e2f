"""A memory of views. Read keyframes.py, selection.py, index.py, evidence.py, then views.py."""
