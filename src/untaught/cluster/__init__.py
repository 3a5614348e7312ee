"""Estimators that find groups."""
