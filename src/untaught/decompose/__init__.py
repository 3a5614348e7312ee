"""Linear reductions of many columns to a few."""
