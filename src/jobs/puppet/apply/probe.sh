# shellcheck shell=sh disable=SC2154
# Tells pupdeck how this node's Puppet is set up. It changes nothing.
reply_if_disabled && exit 1
read_user_config
printf '%s\n' "$agent_config" | reply_lines agent_config
printf '%s\n' "$user_config" | reply_lines user_config
sed -n '/^[[:space:]]*\[user\]/,/^[[:space:]]*\[/s/^[[:space:]]*\([a-z_]*\)[[:space:]]*=.*/\1/p' "$(setting config)" \
  2>/dev/null | reply_lines set_for_user
routes=$(setting route_file "$user_config")
[ ! -r "$routes" ] || reply_lines routes <"$routes"
# Some sites keep the private key in the same file.
sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$(setting hostcert)" 2>/dev/null | reply_lines certificate
exit 0
