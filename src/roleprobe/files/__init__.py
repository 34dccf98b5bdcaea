"""Stored formats that several subjects share, and writing them safely."""
