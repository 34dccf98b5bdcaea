"""Question sources: reading, checking and sampling."""
