# shellcheck shell=sh disable=SC2154,SC2016
[ "$(id -u)" = 0 ] || fail "only root can reboot: run the task as root"
if [ "$PT_shutdown_only" = true ]; then flag=-h program=poweroff; else flag=-r program=reboot; fi
[ "${PT_message:-null}" != null ] || PT_message=
if has shutdown; then
  set -- shutdown "$flag" -- +0 ${PT_message:+"$PT_message"}
elif has "$program"; then
  set -- "$program"
else
  fail "this node has neither shutdown nor $program"
fi
# The result must get out first.
[ "$PT_timeout" -ge 3 ] || PT_timeout=3
nohup sh -c 'sleep "$0" && exec "$@"' "$PT_timeout" "$@" </dev/null >/dev/null 2>&1 &
echo "{\"status\": \"queued\", \"timeout\": $PT_timeout}"
