# shellcheck shell=sh
PATH=$PATH:/usr/sbin:/sbin:/opt/puppetlabs/bin
LC_ALL=C
export PATH LC_ALL

has() { command -v "$1" >/dev/null 2>&1; }

# Prints its argument as a JSON string.
quoted() {
  printf '"%s"' "$(printf %s "$1" | tr '\t' ' ' | tr -cd '\n -~' | sed 's/[\\"]/\\&/g' |
    awk '{ printf "%s%s", (NR > 1 ? "\\n" : ""), $0 }')"
}

# answer KEY VALUE...: ends the task with that object.
answer() {
  separator='{'
  while [ $# -gt 0 ]; do
    printf '%s"%s": %s' "$separator" "$1" "$(quoted "$2")"
    separator=', '
    shift 2
  done
  echo '}'
  exit 0
}

fail() {
  printf '{"status": "failure", "_error": {"kind": "pupdeck/task-error", "msg": %s, "details": {}}}\n' "$(quoted "$1")"
  exit 1
}

# Runs a command, and fails the task with its last words.
must() {
  said=$("$@" 2>&1 </dev/null) || fail "$1 failed: $(printf '%s\n' "$said" | tail -n 8)"
}
