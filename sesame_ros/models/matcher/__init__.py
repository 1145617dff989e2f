"""The matcher: which region an expression's colours, places and relations fit."""
