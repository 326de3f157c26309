"""Bundled profiles of models, tools and verifiers, and scripts."""
