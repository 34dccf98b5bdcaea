"""The summary, the HTML report and provenance."""
