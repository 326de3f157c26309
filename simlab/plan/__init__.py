"""A scenario resolved into small plain objects, for one policy and one parameter draw."""
