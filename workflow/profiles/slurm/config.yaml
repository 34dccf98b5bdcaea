# Set the partitions, and the account if your cluster needs one. Nothing else has to change.
default-resources:
  slurm_partition: cpu
  # slurm_account: my-account
set-resources:
  extract:
    slurm_partition: gpu
  intervene:
    slurm_partition: gpu

executor: slurm
jobs: 50
# The most CPUs that one submission asks for. No node of a partition may have fewer.
cores: 5
local-cores: 2
# Submitted again, with more memory and time.
retries: 2
latency-wait: 60
# sacct hangs on a cluster without accounting.
slurm-status-command: squeue
