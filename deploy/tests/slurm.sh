# shellcheck shell=bash
# A real Slurm on loopback, kept in ./slurm: a one-node partition, and one of three nodes for the chain.

export SLURM_CONF=$PWD/slurm/slurm.conf

slurm_starts() {
    local home=$PWD/slurm
    mkdir "$home"
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmctldPidFile=$home/slurmctld.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdSpoolDir=$home/%n
SlurmdPidFile=$home/%n.pid
SlurmdLogFile=$home/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
NodeName=n[1-3] NodeHostname=localhost NodeAddr=127.0.0.[21-23] Port=[17001-17003] CPUs=4
PartitionName=one Nodes=n1
PartitionName=three Nodes=n[1-3] Default=YES
END
    mungekey --create --keyfile="$home/munge.key"
    munged --force --key-file="$home/munge.key" --socket="$home/munge.socket" --pid-file="$home/munge.pid" \
        --log-file="$home/munge.log" --seed-file="$home/munge.seed"
    slurmctld
    for node in n1 n2 n3; do
        slurmd -N "$node"
    done
    for _ in {1..120}; do
        [[ $(sinfo --noheader --partition=three --states=idle --format=%D) == 3 ]] && return
        sleep 0.5
    done
    return 1
}
