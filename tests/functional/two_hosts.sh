#!/bin/sh
# Usage: two_hosts.sh OSHRUN [its arguments]
# Runs a job on two hosts of two slots each, made of network namespaces that end with it.
set -eu

case $1 in
  --agent) # in place of ssh
    shift 2
    # shellcheck disable=SC2046 # one name a word
    unset $(env | sed -n 's/^\(\(ROC\)\?SHMEM_[A-Z_]*\)=.*/\1/p') LD_LIBRARY_PATH
    exec ip netns exec far unshare --uts sh -c "hostname far; $*"
    ;;
  --inside)
    shift
    {
      mount -t tmpfs none /run && ip netns add far && hostname near &&
        ip link add wire type veth peer name wire netns far &&
        ip address add 10.77.0.1/24 dev wire && ip -n far address add 10.77.0.2/24 dev wire &&
        for link in lo wire; do ip link set $link up && ip -n far link set $link up; done
    } || exit 77
    oshrun=$1
    shift
    exec "$oshrun" --host 10.77.0.1:2,10.77.0.2:2 --mca plm_rsh_agent "$0 --agent" "$@"
    ;;
esac

PATH=$PATH:/usr/sbin:/sbin
as_root=
[ "$(id -u)" = 0 ] || as_root=--map-root-user
if ! command -v ip >/dev/null || ! unshare $as_root --net --mount --uts true; then
  echo "skipped: network namespaces cannot be made here"
  exit 77
fi
exec unshare $as_root --net --mount --uts "$0" --inside "$@"
