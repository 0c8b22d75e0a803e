# shellcheck shell=sh disable=SC2154
reply_if_disabled
eval "set -- $PUPDECK_SETTINGS"
exec "$puppet" agent "$PUPDECK_SWITCH" "$@" </dev/null
