# shellcheck shell=sh disable=SC2154
# Sends this node's settings, and its facts with those of the modules. It changes nothing, and stores nothing.
make_work "$PUPDECK_TMPDIR"
unpack_modules
printf '%s\n' "$agent_config" | reply_lines agent_config
eval "set -- $PUPDECK_SETTINGS $PUPDECK_CHECKOUT_SETTINGS"
"$puppet" facts find --terminus=facter --render-as=json "$@" </dev/null >"$work/facts" || fail "cannot gather facts"
reply attachment ''
cat "$work/facts"
