"""What the Snakefile decides before any job runs."""
