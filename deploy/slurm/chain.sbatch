#!/bin/bash
#SBATCH --job-name=thresher-chain
#SBATCH --exclusive
#SBATCH --signal=TERM@30
#
# Runs a chain across the allocation, with the collector beside its last node.
#
#     sbatch --nodes=12 deploy/slurm/chain.sbatch FOLDER [ARGUMENTS OF `thresher feed`]
#
# With arguments, the job feeds the head and ends with the feed. Without, it runs to its time limit.
# FOLDER, on a shared file system, gets the recordings, the logs and the Prometheus targets.
# THRESHER names the binary, and THRESHER_CONFIG a file of settings.
set -euo pipefail
folder=${1:?usage: chain.sbatch FOLDER [ARGUMENTS OF thresher feed]}
shift
thresher=${THRESHER:-thresher}
ring=/dev/shm/thresher-$SLURM_JOB_ID.ring
mapfile -t names < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
addresses=()
for name in "${names[@]}"; do
    addresses+=("$(sinfo --noheader --nodes="$name" --format=%o | head -n 1)")
done

mkdir -p "$folder"
folder=$(realpath "$folder")
(umask 077 && head -c 32 /dev/urandom | base64 >"$folder/secret")
"$thresher" config ${THRESHER_CONFIG:+--config "$THRESHER_CONFIG"} >"$folder/settings.toml"
cat >"$folder/farm.toml" <<END
nodes = [$(printf '"%s", ' "${addresses[@]}")]
collector = "${addresses[-1]}"
ring = "$ring"
out = "kept"
secret_file = "secret"
config = "settings.toml"
collector_flags = ["--summary", "summary.json"]
END
"$thresher" farm "$folder/farm.toml" targets >"$folder/targets.json"

on() { # NODE OPTIONS AND COMMAND...
    srun --overlap --nodes=1 --ntasks=1 --nodelist="$1" "${@:2}"
}
member() { # NODE LOG ARGUMENTS...
    # A log has the token of the live page.
    install -m 600 /dev/null "$folder/$2"
    on "$1" --chdir="$folder" --output="$folder/$2" "$thresher" farm farm.toml "${@:3}" &
}
stop() {
    # This reaches the steps and not this script.
    scancel --signal=TERM "$SLURM_JOB_ID"
    wait
    on "${names[0]}" rm -f "$ring"
}
trap stop EXIT

member "${names[-1]}" collector.log collector
for place in "${!names[@]}"; do
    member "${names[place]}" "${names[place]}.log" node "${addresses[place]}"
done
for name in "${names[@]}"; do
    until grep -qs "the collector .* is up" "$folder/$name.log"; do
        ((SECONDS < 120)) || {
            echo "$name has not reached the collector: see $folder/$name.log and collector.log" >&2
            exit 1
        }
        sleep 0.2
    done
done
if (($#)); then
    on "${names[0]}" "$thresher" feed --ring "$ring" "$@"
else
    wait
fi
