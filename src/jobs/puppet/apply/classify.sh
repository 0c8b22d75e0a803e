# shellcheck shell=sh disable=SC2154
# Asks the node's own external classifier. Puppet splits that command at spaces too.
set -f
answer=$($(setting external_nodes "$PUPDECK_USER_CONFIG") "$PUPDECK_NODE" </dev/null) ||
  fail "the node's external classifier failed"
printf '%s\n' "$answer" | reply_lines classifier
