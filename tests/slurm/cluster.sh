#!/bin/bash
# A throwaway SLURM on 127.0.0.1: two nodes of four CPUs. It needs root, and Debian's slurmctld,
# slurmd, slurm-client and munge, but neither systemd nor cgroups.
#
#     cluster.sh up FOLDER PORT PORT PORT;  export SLURM_CONF=FOLDER/slurm.conf
#     cluster.sh down FOLDER
set -euo pipefail
folder=$(realpath -m "$2") host=$(hostname -s)
export SLURM_CONF=$folder/slurm.conf PATH=$PATH:/usr/sbin

down() {
  if [ -e "$folder/slurmctld.pid" ]; then  # jobs first, since they would outlive slurmd
    timeout 10 scancel --user=root || true
    for _ in $(seq 150); do [ -z "$(timeout 2 squeue -h)" ] && break; sleep .2; done
  fi
  for file in "$folder"/{slurmd-*,slurmctld,munged}.pid; do
    [ -s "$file" ] || continue
    pid=$(cat "$file")
    kill "$pid" || true
    for _ in $(seq 100); do grep -qs '^State:.[^Z]' "/proc/$pid/status" || break; sleep .1; done
    rm -f "$file"
  done
}
[ "$1" = down ] && { down; exit; }

# With NoInAddrAny the daemons listen on whatever the host name resolves to.
[[ $(getent ahostsv4 "$(hostname)") == "127.0.0.1 "* ]] ||
  { echo "$(hostname) must resolve to 127.0.0.1" >&2; exit 1; }

mkdir -p "$folder/state"
(umask 077; head -c 128 /dev/urandom >"$folder/munge.key")
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$3
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
# A requeued job may not start again until its credential has expired.
AuthInfo=socket=$folder/munge.sock,cred_expire=10
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool-%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd-%n.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd-%n.log
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=DEFAULT CPUs=4 RealMemory=16000
NodeName=n1 NodeHostname=$host NodeAddr=127.0.0.1 Port=$4
NodeName=n2 NodeHostname=$host NodeAddr=127.0.0.1 Port=$5
PartitionName=debug Nodes=ALL Default=YES
PartitionName=short Nodes=ALL MaxTime=10
# A job in urgent pre-empts the others. SLURM requeues those in debug, but not those in spare.
PartitionName=spare Nodes=ALL PreemptMode=CANCEL
PartitionName=urgent Nodes=ALL PriorityTier=2
CONF

trap down EXIT
# Without --force, munged declines a socket in a private temporary folder.
munged --force --socket="$folder/munge.sock" --key-file="$folder/munge.key" --origin=127.0.0.1 \
  --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" --seed-file="$folder/munged.seed"
slurmctld -c
slurmd -N n1
slurmd -N n2
for _ in $(seq 300); do
  [ "$(sinfo -h -p debug -o '%t %D')" = "idle 2" ] && { trap - EXIT; exit 0; }
  sleep .2
done
tail "$folder"/*.log >&2
exit 1
