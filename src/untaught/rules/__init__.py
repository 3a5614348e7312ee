"""Sets of items that occur together, and the rules among them that beat chance."""
