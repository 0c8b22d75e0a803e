# shellcheck shell=bash
# Shared by the scripts that run outside the lab.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# One for each checkout and size, so that several labs can be up at once.
pid_file=/run/pupdeck-lab-$(cksum <<<"$repo ${LAB_NODES:-} ${LAB_DAYS:-}" | cut -d ' ' -f 1).pid
machine_release=$(sed -n 's/^VERSION_ID="\(.*\)"/\1/p' /etc/os-release)
# shellcheck disable=SC2034
roots=/var/cache/pupdeck-lab

as_root() {
    if ((EUID == 0)); then "$@"; else sudo --preserve-env env "PATH=$PATH" "$@"; fi
}

check_release() {
    [[ $1 == 12 || $1 == 13 ]] || { echo "lab: the Debian release must be 12 or 13, not '$1'." >&2 && exit 2; }
}

# executable --example|--test NAME: builds it as the caller, so that root owns nothing in target/, and prints its path.
executable() {
    (cd "$repo" && cargo build --locked --message-format json-render-diagnostics "$1" "$2") |
        jq -r --arg name "$2" 'select(.target.name == $name) | .executable // empty'
}

# Installs what a lab needs, and sets `start_lab` to the command that starts one as root.
# LAB_DEBIAN names the lab's release, and makes it an extended lab.
prepare_lab() {
    local loader target on_release=()
    "$repo/tests/lab/install" --only build-essential jq
    loader=${LAB_LOADER:-$(executable --example load_fleet)}
    if [[ ${LAB_DEBIAN:-$machine_release} == "$machine_release" ]]; then
        "$repo/tests/lab/install"
    else
        as_root "$repo/tests/lab/make-root" "$LAB_DEBIAN"
        target=$(cd "$repo" && cargo metadata --no-deps --format-version 1 | jq -r .target_directory)
        on_release=("$repo/tests/lab/in-root" --share "$target" --share "${loader%/*}" "$LAB_DEBIAN")
    fi
    # shellcheck disable=SC2034
    start_lab=("${on_release[@]}" unshare --net --mount --pid --mount-proc --kill-child "$repo/tests/lab/init" "$loader")
}

# The process that holds the namespaces of the lab that `up` started. An id that has been reused has no such folder.
holder() {
    local pid
    pid=$(cat "$pid_file" 2>/dev/null) && as_root test -d "/proc/$pid/root/run/lab" && echo "$pid"
}
