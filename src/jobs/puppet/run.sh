# shellcheck shell=sh disable=SC2154
reply_if_disabled && exit 1
make_work "$PUPDECK_TMPDIR"
eval "set -- $PUPDECK_WORDS \"\$@\""

if [ -n "$PUPDECK_MANIFEST_IN_REPO" ]; then
  code=$work/environments/$(setting environment)
  receive "$code"
  # Such a command asks git, and the repository came without its history.
  if [ -f "$code/environment.conf" ]; then
    sed '/^[[:space:]]*config_version/d' "$code/environment.conf" >"$work/conf"
    mv -f "$work/conf" "$code/environment.conf"
  fi
  # An empty global layer, so that only the repository's own Hiera data counts.
  printf 'version: 5\nhierarchy: []\n' >"$work/hiera.yaml"
  set -- "$@" "--environmentpath=$work/environments" "--hiera_config=$work/hiera.yaml" \
    "--basemodulepath=$code/site-modules:$code/site:$code/.modules:$(setting basemodulepath)" \
    "$code/$PUPDECK_MANIFEST_IN_REPO"
fi

lock=$(setting statedir)/pupdeck.lock
{ mkdir -p "${lock%/*}" && touch "$lock"; } || fail "cannot write $lock"
exec 9>>"$lock"
agent_is_running() {
  pid=$(cat "$(setting agent_catalog_run_lockfile)" 2>/dev/null) && ps -p "$pid" -o args= 2>/dev/null | grep -q puppet
}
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
"$puppet" "$@" "--lastrunreport=$work/report.yaml" </dev/null 9>&-
exit_code=$?
if [ -s "$work/report.yaml" ]; then
  grep -E '^(host|transaction_uuid|status|noop|noop_pending): ' "$work/report.yaml" | sed 's/^/pupdeck-reply /'
  # Monitoring reads the usual file.
  (umask 027 && cat "$work/report.yaml" >"$(setting lastrunreport)") 2>/dev/null
  case $1:$(setting reports) in
    apply:store | apply:none)
      grep -Eqs '^[[:space:]]*reports.*(puppetdb|http)' "$(setting config)" || reply unsent '' ;;
  esac
elif [ $exit_code = 1 ]; then
  reply_if_disabled || ! agent_is_running || reply busy "$lock"
fi
exit $exit_code
