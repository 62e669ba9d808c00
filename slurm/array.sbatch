#!/bin/bash
# Run a sweep as a job array, with no network between its tasks:
#
#     sbatch --array=0-15 slurm/array.sbatch STUDY OUTPUT [options of gmpp run]
#
# Each task computes one share on its own cores, and the last to finish writes OUTPUT.
# Submit again, with any number of tasks, to fill in whatever is missing.
# Activate gmpp's environment before you submit, or below the directives.

#SBATCH --job-name=gmpp
#SBATCH --array=0-15
#SBATCH --cpus-per-task=4
#SBATCH --mem=5G
#SBATCH --time=01:00:00
#SBATCH --output=gmpp-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@60

(($# >= 2)) || { echo "usage: sbatch array.sbatch STUDY OUTPUT [OPTION...]" >&2; exit 2; }

# A task's place in the array is its share. So a lone task takes all that is missing.
shares=${SLURM_ARRAY_TASK_COUNT:?submit this script with sbatch}
share=$(((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN) / SLURM_ARRAY_TASK_STEP))
if ((SLURM_ARRAY_TASK_MIN + (shares - 1) * SLURM_ARRAY_TASK_STEP != SLURM_ARRAY_TASK_MAX)); then
  echo "--array must be a range, such as 0-$((shares - 1)). Finished cells are skipped." >&2
  exit 2
fi

# gmpp batch saves and requeues at the wall time or on pre-emption, while attempts make progress.
# Without exec, SLURM's signals would miss it.
exec gmpp batch "$1" "$2" --shard="$share/$shares" "${@:3}"
