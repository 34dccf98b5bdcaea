# Snakemake reads this by itself. With it, the same command goes on after a kill.
rerun-incomplete: true
# The workflow holds the folder itself, since it can tell a killed run from a live one.
nolock: true
