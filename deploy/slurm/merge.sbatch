#!/bin/bash
#SBATCH --job-name=thresher-merge
#
# Joins the shards of a replay: sbatch merge.sbatch FOLDER
set -euo pipefail
exec "${THRESHER:-thresher}" merge "$1/shards" --out "$1/kept.mid" --summary "$1/summary.json"
