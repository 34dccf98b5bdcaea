"""What only Snakemake needs: the config, the plan, fingerprints and the jobs' entry points."""
