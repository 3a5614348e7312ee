"""Compiled loops that several algorithms share."""
