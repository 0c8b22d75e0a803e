# shellcheck shell=sh disable=SC2034
reply() { printf 'pupdeck-reply %s: %s\n' "$1" "$2"; }
refuse() { reply "$@"; exit 1; }
PATH=$PATH:/opt/puppetlabs/bin:/usr/bin:/usr/local/bin
puppet=$(command -v "$PUPDECK_PROGRAM") || refuse missing "$PUPDECK_PROGRAM"
eval "set -- $PUPDECK_SETTINGS"
# The places differ between packages and between users, so Puppet is asked.
config=$("$puppet" config print --section agent "$@" agent_disabled_lockfile agent_catalog_run_lockfile statedir \
  lastrunreport config reports environment basemodulepath </dev/null) || fail "puppet config print failed"
setting() { printf '%s\n' "$config" | sed -n "s/^$1 = //p"; }
disabled=$(setting agent_disabled_lockfile)
reply_if_disabled() { [ -e "$disabled" ] && reply disabled "$(tr -d '\n' <"$disabled")"; }
