"""Real runs, read from the logs that a team already has."""
