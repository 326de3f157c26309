"""The reference loop and its controls. It decides and yields; it never waits."""
