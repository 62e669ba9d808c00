#!/bin/bash
# Run a sweep on Dask workers, which are SLURM jobs of their own:
#
#     sbatch slurm/dask.sbatch STUDY OUTPUT [options of gmpp run, such as --jobs 32]
#
# This job only drives. The workers' size, partition and account are set in jobqueue.yaml.
# Activate gmpp's environment before you submit, or below the directives.

#SBATCH --job-name=gmpp
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=04:00:00
#SBATCH --output=gmpp-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@60

(($# >= 2)) || { echo "usage: sbatch dask.sbatch STUDY OUTPUT [OPTION...]" >&2; exit 2; }

# USR1 warns of the wall time. TERM is a pre-emption or an scancel. Either way gmpp saves and stops.
stopped=
trap 'trap "" USR1 TERM; stopped=yes; kill $! 2>/dev/null' USR1 TERM
gmpp run "$1" --output="$2" --slurm "${@:3}" &
wait $! || wait $!  # a signal cuts the first wait short
status=$?

# Carry on later, unless the job was cancelled: then it is neither running nor pre-empted.
if [[ $stopped && $status != 0 ]] &&
  [[ $(scontrol show job "$SLURM_JOB_ID") =~ JobState=RUNNING|PreemptTime=[0-9] ]]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
