# shellcheck shell=sh disable=SC2154
reply_if_disabled
exec "$puppet" agent "$PUPDECK_SWITCH" "$@" </dev/null
