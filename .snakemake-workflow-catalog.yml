usage:
  mandatory-flags:
    desc: Outside a checkout, install the roleprobe package in the environment that runs Snakemake.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
