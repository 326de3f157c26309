"""`simlab optimize`: find the cheapest policy that meets the constraints."""
