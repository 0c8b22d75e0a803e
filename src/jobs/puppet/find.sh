# shellcheck shell=sh disable=SC2034,SC2086
# Finds Puppet and reads its settings. The places differ between packages and between users, so Puppet is asked.
reply() { printf 'pupdeck-reply %s: %s\n' "$1" "$2"; }
reply_lines() { while IFS= read -r line || [ -n "$line" ]; do reply "$1" "$line"; done; }
refuse() { reply "$@"; exit 1; }
PATH=$PATH:/opt/puppetlabs/bin:/usr/bin:/usr/local/bin
puppet=$(command -v "$PUPDECK_PROGRAM") || refuse missing "$PUPDECK_PROGRAM"

print_config() {
  eval "set -- --section $1 $PUPDECK_SETTINGS"
  "$puppet" config print "$@" agent_disabled_lockfile agent_catalog_run_lockfile statedir lastrunreport config \
    report reports $PUPDECK_MORE_NAMES </dev/null
}
# Starting Puppet is slow, so a script may be handed what an earlier one read.
agent_config=${PUPDECK_AGENT_CONFIG:-$(print_config agent)}
setting() { printf '%s\n' "${2:-$agent_config}" | sed -n "s/^$1 = //p"; }
[ -n "$(setting statedir)" ] || fail "puppet config print failed"

# `puppet apply` reads [user] where the agent reads [agent]. Without either section the two agree.
read_user_config() {
  if [ -n "$PUPDECK_USER_CONFIG" ]; then
    user_config=$PUPDECK_USER_CONFIG
  elif grep -Eqs '^[[:space:]]*\[(agent|user)\]' "$(setting config)"; then
    user_config=$(print_config user) || fail "puppet config print failed"
  else
    user_config=$agent_config
  fi
}

disabled=$(setting agent_disabled_lockfile)
reply_if_disabled() { [ -e "$disabled" ] && reply disabled "$(tr -d '\n' <"$disabled")"; }

is_puppet() {
  [ -n "$1" ] || return 1
  # BusyBox's ps has no -p, and a small system may have no ps. Others have no /proc.
  { tr '\0' ' ' <"/proc/$1/cmdline" || ps -p "$1" -o args=; } 2>/dev/null | grep -q puppet
}
agent_is_running() { is_puppet "$(cat "$(setting agent_catalog_run_lockfile)" 2>/dev/null)"; }
