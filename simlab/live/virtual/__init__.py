"""Unchanged Python code in virtual time, cut off from the network. `runtime` is the way in."""
