"""What a study finds: each subject's rule, with its table."""
