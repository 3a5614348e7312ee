"""Pictures of a table in two dimensions."""
