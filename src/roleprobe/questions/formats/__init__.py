"""File formats: each reader turns a file into a `Table`, and interprets no cell."""
