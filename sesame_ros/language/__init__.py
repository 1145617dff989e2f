"""Words: commands, referring expressions, replies and prompts."""
