# Worker jobs of `gmpp run --slurm`. Copy this to ~/.config/dask/jobqueue.yaml and edit it, then
# check the result with `gmpp run --slurm --dry-run`. The values in force here are the defaults.
jobqueue:
  slurm:
    cores: 4
    memory: 5GiB
    walltime: "00:30:00"  # keep the quotes: YAML reads 2:00:00 as the number 7200

    # queue: compute      # the partition
    # account: my-project
    # interface: ib0      # the network over which workers reach the driver

    # job-extra-directives: ["--qos=normal", "--constraint=avx2"]
    # job-directives-skip: ["--mem"]  # for a site that rejects --mem
    # job-script-prologue: ["module load gcc"]

    # log-directory: ~/logs                   # keeps the logs, even after a success
    # scheduler-options: {port: 8786}         # for a firewall
    # worker-extra-args: ["--worker-port", "9000:9100"]
