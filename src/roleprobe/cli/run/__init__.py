"""`roleprobe run`: the workflow, with output that a person can read."""
