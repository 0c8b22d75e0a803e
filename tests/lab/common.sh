# shellcheck shell=bash
# Shared by the scripts that run outside the lab.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# One for each checkout and size, so that several labs can be up at once.
pid_file=/run/pupdeck-lab-$(cksum <<<"$repo ${LAB_NODES:-} ${LAB_DAYS:-}" | cut -d ' ' -f 1).pid

as_root() {
    if ((EUID == 0)); then "$@"; else sudo --preserve-env env "PATH=$PATH" "$@"; fi
}

# executable --example|--test NAME: builds it as the caller, so that root owns nothing in target/, and prints its path.
executable() {
    (cd "$repo" && cargo build --locked --message-format json-render-diagnostics "$1" "$2") |
        jq -r --arg name "$2" 'select(.target.name == $name) | .executable // empty'
}

# The process that holds the namespaces of the lab that `up` started. An id that has been reused has no such folder.
holder() {
    local pid
    pid=$(cat "$pid_file" 2>/dev/null) && as_root test -d "/proc/$pid/root/run/lab" && echo "$pid"
}
