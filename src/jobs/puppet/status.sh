# shellcheck shell=sh disable=SC2154
modified() { date -r "$1" +%s 2>/dev/null || stat -c %Y "$1" 2>/dev/null; }
reply_if_disabled && reply disabled_since "$(modified "$disabled")"

lock=$(setting statedir)/pupdeck.lock
if agent_is_running || { [ -e "$lock" ] && command -v flock >/dev/null && ! flock -n "$lock" true; }; then
  reply busy ''
fi

report=$(setting lastrunreport)
if [ -s "$report" ]; then
  reply last_run "$(modified "$report")"
  grep -E '^status: ' "$report" | sed 's/^/pupdeck-reply /'
fi

# Sites name their own units and cron jobs, so any that mentions Puppet counts.
names='puppet|openvox'
is_puppet "$(cat "$(setting pidfile)" 2>/dev/null)" && reply schedule 'the agent daemon'
systemctl list-units --type=timer --state=active --no-legend --plain 2>/dev/null |
  sed 's/ .*//' | grep -Ei "$names" | grep -Eiv 'puppet(db|server|board)' | reply_lines schedule
for file in /etc/crontab /etc/cron.d/* /etc/cron.hourly/* /etc/cron.daily/* /etc/crontabs/root \
  /var/spool/cron/root /var/spool/cron/crontabs/root; do
  grep -Eisq "^[^#]*($names)" "$file" && reply schedule "$file"
done

folder=$(setting statedir)
while [ -n "$folder" ] && [ ! -d "$folder" ]; do folder=${folder%/*}; done
reply disk "$(df -P "${folder:-/}" 2>/dev/null | sed -n '2s/.* \([0-9]*\)% .*/\1/p')"
reply clock "$(date +%s)"
