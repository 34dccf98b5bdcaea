"""Layouts: what a table's columns and cells mean, whatever the format of its file."""
