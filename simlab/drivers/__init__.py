"""What makes time pass, and the loop over a batch of runs."""
