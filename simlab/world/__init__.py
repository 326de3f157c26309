"""The fake models, tools, checks and people, and the record of what really happened."""
