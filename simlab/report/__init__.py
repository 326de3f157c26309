"""Results in words, tables and export formats."""
