#!/usr/bin/env bash
# Runs a command under a one-node Slurm whose files are in the current folder. That Slurm trusts everyone, so it
# gets a network of its own, and a process table that ends with the command.
set -euo pipefail
if [[ $$ != 1 ]]; then
  exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi

hostname localhost
ip link set dev lo up
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
ip address add 10.77.0.1/24 dev lo
export SLURM_CONF=$PWD/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SlurmdParameters=config_overrides
NodeName=localhost CPUs=4
PartitionName=all Nodes=ALL Default=YES
END
mkdir -p state spool
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &
until [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; do sleep 0.2; done
"$@"
