"""A saved monitor at work: on its model, on graded answers, and from the command line."""
