"""The steps of `AutoCluster`: a view of the rows, islands, patches, and the valleys between."""
