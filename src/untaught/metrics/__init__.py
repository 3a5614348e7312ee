"""Measures of how good a grouping is."""
