"""Reads tables, turns their columns into features, and writes rows back out."""
