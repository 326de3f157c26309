"""Property tests, statistical assertions and the CI gate."""
