# shellcheck shell=bash
# The same nodes with other tools: sudo-rs in place of sudo on one port, and BusyBox as sh and all else on another.
# shellcheck source=tests/lab/steps/sshd.sh
source "${BASH_SOURCE%/*}/sshd.sh"

# Debian 12 has no sudo-rs.
[[ ! -e /usr/bin/sudo-rs ]] || start_nodes sudo-rs 'mount --bind /usr/bin/sudo-rs /usr/bin/sudo' 2202

mkdir -p busybox/bin
# Bash is only for the lab's `puppet`: logins get BusyBox's shell. Puppet needs chage to know users.
cp --preserve=mode /usr/bin/{bash,busybox,chage,puppet,ruby,sudo} busybox/bin
busybox/bin/busybox --list | grep -vx busybox | xargs -I {} ln -s busybox busybox/bin/{}
sed 's,/bin/bash$,/bin/sh,' /etc/passwd >busybox/passwd
start_nodes busybox 'mount --bind busybox/passwd /etc/passwd && mount --bind busybox/bin /usr/bin' 2203
