"""Every key of a scenario, with its type, default and meaning."""
