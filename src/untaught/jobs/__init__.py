"""Whole jobs, from the input to findings, and the steps that they are made of."""
