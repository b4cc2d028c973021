#!/usr/bin/env bash
# Runs a command against a throw-away SLURM cluster of this one machine. Needs root, and Debian's
# slurm-wlm and iproute2. The cluster lives in a network namespace with nothing but loopback.
#
#   scripts/one-node-slurm.sh .venv/bin/pytest tests/harness/test_slurm.py
set -euo pipefail
if [[ -z ${FOCIBENCH_SLURM:-} ]]; then
  FOCIBENCH_SLURM=1 exec unshare --net --uts "$0" "$@"
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # getaddrinfo ignores IPv4 while 127.0.0.1 is its only address
hostname localhost

home=$(mktemp -d)
chmod 755 "$home"
trap 'timeout 5 scancel --user=root || true; kill $(jobs -p) || true; wait; rm -rf "$home"' EXIT
mkdir "$home"/{state,spool}
mungekey --create --keyfile="$home/munge.key"
munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge" \
  --pid-file="$home/munged.pid" --seed-file="$home/munged.seed" 2>"$home/munged.log" &

export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=focibench
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000
PartitionName=cpu Nodes=localhost Default=YES State=UP
PartitionName=gpu Nodes=localhost State=UP
CONF
until [[ -S $home/munge ]]; do sleep 0.1; done
slurmctld -D 2>"$home/slurmctld.log" &
slurmd -D -N localhost 2>"$home/slurmd.log" &
for _ in $(seq 60); do
  [[ $(timeout 2 sinfo --noheader --partition=cpu --format=%t 2>/dev/null) == idle ]] && break
  sleep 0.5
done
timeout 2 sinfo | grep -q idle || { cat "$home"/*.log; exit 1; }

"$@"
