# shellcheck shell=sh disable=SC2154
make_work "$PUPDECK_TMPDIR"
IFS= read -r input
receive "$work/$PUPDECK_NAME"
eval "set -- $PUPDECK_WORDS"
[ -x "$1" ] || [ "${1#"$work"}" = "$1" ] ||
  fail "programs cannot run from $PUPDECK_TMPDIR, which may be mounted noexec: name another folder as the tmpdir of the run, or in the inventory"
[ -z "$PUPDECK_HIDE_STDERR" ] || exec 2>/dev/null
printf %s "$input" | "$@"
