"""The user's own code against the fakes: virtual time, provider dialects and the server."""
