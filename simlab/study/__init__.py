"""Questions that take many simulations: sweeps, searches, sensitivity and experiment plans."""
