#!/bin/bash
#SBATCH --job-name=thresher-shard
#SBATCH --cpus-per-task=2
#
# One shard of a replay. To do shard 5 again: sbatch --array=5 shard.sbatch SHARDS FOLDER ARGUMENTS...
set -euo pipefail
shards=$1 folder=$2
shift 2
exec "${THRESHER:-thresher}" replay "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --threads "$SLURM_CPUS_PER_TASK" \
    --out "$folder/shards/$SLURM_ARRAY_TASK_ID.mid" --force
