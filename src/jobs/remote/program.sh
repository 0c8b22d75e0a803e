# shellcheck shell=sh disable=SC2154
make_work "$PUPDECK_TMPDIR"
IFS= read -r input
receive "$work/$PUPDECK_NAME"
eval "set -- $PUPDECK_WORDS"
[ -z "$PUPDECK_HIDE_STDERR" ] || exec 2>/dev/null
printf %s "$input" | "$@"
