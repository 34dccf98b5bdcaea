"""Forward passes and their cache. The only stage that imports torch."""
