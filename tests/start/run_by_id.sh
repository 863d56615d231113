#!/bin/sh
# Usage: run_by_id.sh PRELOAD HOSTS PROGRAM [its arguments]
# Runs a job with no launcher: nothing but the library ends a PE when another dies.
# HOSTS has one letter for each PE. With letters other than a, the hosts a, b and c are network
# namespaces that end with the job. a and b share their name, as containers on one machine may.
# BY_ID_TLS names UCX's transports, which are otherwise TCP.
# Prints each PE's status that is not 0, and exits with the last.
set -eu
PATH=$PATH:/usr/sbin:/sbin

make_hosts() {
  mount -t tmpfs none /run && ip link add switch type bridge && ip link set switch up || return
  number=0
  for host in a b c; do
    number=$((number + 1))
    ip netns add $host && ip link add to_$host type veth peer name wire netns $host &&
      ip link set to_$host master switch up &&
      ip -n $host address add 10.77.0.$number/24 dev wire &&
      ip -n $host link set lo up && ip -n $host link set wire up || return
  done
  # A new link takes a moment to come up, and UCX passes over one that has not.
  for host in a b c; do
    until ip -n $host link show wire | grep -q 'state UP'; do sleep 0.02; done
  done
}

interface=lo
case $1:$2 in
  --inside:*)
    shift
    make_hosts || exit 77
    interface=wire
    ;;
  *:*[bc]*)
    as_root=
    [ "$(id -u)" = 0 ] || as_root=--map-root-user
    if ! command -v ip >/dev/null || ! unshare $as_root --net --mount --uts true; then
      echo "skipped: network namespaces cannot be made here"
      exit 77
    fi
    exec unshare $as_root --net --mount --uts "$0" --inside "$@"
    ;;
esac

preload=$1 hosts=$2
shift 2
BY_ID_FOLDER=$(mktemp -d)
trap 'rm -r "$BY_ID_FOLDER"' EXIT
export BY_ID_FOLDER BY_ID_NPES=${#hosts} BY_ID_PE=0 BY_ID_HOSTS="$hosts"
export ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=$interface UCX_TLS="${BY_ID_TLS-tcp,self}" UCX_NET_DEVICES=$interface

processes=
for host in $(echo "$hosts" | sed 's/./& /g'); do
  case $interface:$host in
    lo:a) env LD_PRELOAD="$preload" "$@" & ;;
    wire:c) ip netns exec c unshare --uts sh -c 'hostname c && exec "$@"' sh env LD_PRELOAD="$preload" "$@" & ;;
    *) ip netns exec "$host" env LD_PRELOAD="$preload" "$@" & ;;
  esac
  processes="$processes $!"
  BY_ID_PE=$((BY_ID_PE + 1))
done

pe=0 result=0
for process in $processes; do
  wait "$process" 2>/dev/null || { result=$? && echo "PE $pe ended with $result"; }
  pe=$((pe + 1))
done
exit $result
