"""The scenario format: reading it, checking it, and resolving it into plans."""
