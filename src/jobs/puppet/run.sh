# shellcheck shell=sh disable=SC2154
reply_if_disabled && exit 1
make_work "$PUPDECK_TMPDIR"
eval "set -- $PUPDECK_WORDS $PUPDECK_SETTINGS $PUPDECK_CHECKOUT_SETTINGS"

# The result is read from the report, so there must be one. A masterless node that sends none still sends none.
own_config=$agent_config
if [ "$1" = apply ]; then
  read_user_config
  own_config=$user_config
  reports=$(setting reports "$own_config")
  if [ "$(setting report "$own_config")" = false ]; then
    reports=none
    set -- "$@" --reports=none
  fi
fi
set -- "$@" --report "--lastrunreport=$work/report.yaml"

[ -z "$PUPDECK_CHECKOUT" ] || unpack_checkout
[ -z "$PUPDECK_ENVIRONMENT" ] || unpack_modules

lock=$(setting statedir)/pupdeck.lock
{ mkdir -p "${lock%/*}" && touch "$lock"; } || fail "cannot write $lock"
exec 9>>"$lock"
take_lock() {
  if command -v flock >/dev/null; then
    flock -n 9
  else
    mkdir "$lock.d" 2>/dev/null && trap 'rm -rf "$work" "$lock.d"' EXIT
  fi
}
waited=0
while agent_is_running || ! take_lock; do
  [ "$waited" -lt "$PUPDECK_LOCK_TIMEOUT" ] || refuse busy "$lock"
  [ "$waited" -gt 0 ] || reply waiting ''
  waited=$((waited + 1))
  sleep 1
done
reply_if_disabled && exit 1

reply started ''
# A service that Puppet starts must not inherit the lock.
"$puppet" "$@" </dev/null 9>&-
exit_code=$?
if [ -s "$work/report.yaml" ]; then
  grep -E '^(host|transaction_uuid|status|noop|noop_pending|cached_catalog_status): ' "$work/report.yaml" | sed 's/^/pupdeck-reply /'
  # Monitoring reads the usual file, for news of the whole catalog.
  [ -n "$PUPDECK_IS_PART" ] || (umask 027 && cat "$work/report.yaml" >"$(setting lastrunreport "$own_config")") 2>/dev/null
  case $1:$reports in apply:store | apply:none) reply unsent '' ;; esac
  [ -z "$PUPDECK_RETURN_REPORT" ] || { reply attachment '' && cat "$work/report.yaml"; }
elif [ $exit_code = 1 ]; then
  reply_if_disabled || ! agent_is_running || reply busy "$lock"
  # Puppet keeps its request only once the CA has it.
  if [ "$1" = agent ] && [ ! -e "$(setting hostcert)" ] && [ -e "$(setting requestdir)/$(setting certname).pem" ]; then
    reply unsigned "$(setting certname)"
  fi
fi
exit $exit_code
