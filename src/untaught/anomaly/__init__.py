"""Finding rows that do not belong."""
