# shellcheck shell=bash
# Starts sshd, for the steps that need it.

# start_sshd NAME SETUP OPTION...: SETUP changes the mounts for this sshd alone.
start_sshd() {
    unshare --mount sh -c "$2"' && exec "$@"' - /usr/sbin/sshd -f /etc/lab/sshd.conf -E "/run/lab/log/sshd-$1" "${@:3}"
}

# start_nodes NAME SETUP PORT: every node answers on that port.
start_nodes() {
    start_sshd "$1" "$2" -p "$3" -h /run/lab/ssh/node_key -o MaxStartups=2000 -o SetEnv=PATH=/run/lab/bin:/usr/bin:/bin
}
