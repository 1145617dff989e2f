"""A Request, checked phrase by phrase against what a model finds. Start at answers.py."""
