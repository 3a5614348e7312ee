"""Shows findings: one offline HTML page, or text for a terminal."""
