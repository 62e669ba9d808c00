#!/bin/bash
# Run a sweep on Dask workers, which are SLURM jobs of their own:
#
#     sbatch slurm/dask.sbatch STUDY OUTPUT [options of gmpp run, such as --jobs 32]
#
# This job only drives. The workers' size, partition and account are set in jobqueue.yaml.
# Activate gmpp's environment before you submit, or below the directives.

#SBATCH --job-name=gmpp
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=04:00:00
#SBATCH --output=gmpp-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@60

(($# >= 2)) || { echo "usage: sbatch dask.sbatch STUDY OUTPUT [OPTION...]" >&2; exit 2; }

# gmpp batch saves and requeues at the wall time or on pre-emption, while attempts make progress.
# It also cancels the workers, however the run ends. Without exec, SLURM's signals would miss it.
exec gmpp batch "$1" "$2" --slurm "${@:3}"
