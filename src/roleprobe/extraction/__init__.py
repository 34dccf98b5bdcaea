"""From roles and questions to requests, and from their results to labelled rows."""
