"""AUCs, intervals, tests and the verdict, from out-of-fold scores."""
