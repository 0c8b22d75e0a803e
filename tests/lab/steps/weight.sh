# shellcheck shell=bash
# A PuppetDB with a real site's weight: a report every half hour for LAB_DAYS days, and catalogs of 500 resources.
# With no days it is light: two reports and a small catalog for each node.
#
# PuppetDB would take hours to store that. It stores a few reports for each node, and SQL copies them.
loader=$1
steps=${BASH_SOURCE%/*}
# shellcheck source=tests/lab/steps/servers.sh
source "$steps/servers.sh"

sql() {
    as_postgres psql -h 127.0.0.1 --quiet --set ON_ERROR_STOP=1 --set "days=$LAB_DAYS" weighty "$@"
}

# A lab of a chosen size is for measuring, so it runs as a site would.
[[ ! $LAB_NODES ]] || java_options=(-Xmx2g)
start_postgres shared_buffers=1GB wal_level=minimal max_wal_senders=0
start weighty 8110 </dev/null
await 8110
if ((LAB_DAYS > 0)); then
    "$loader" http://127.0.0.1:8110 "$(wc -l <fleet.txt)" "$LAB_DAYS"
    sql <"$steps/catalogs.sql" &
    sql <"$steps/history.sql"
    wait $!
else
    "$loader" http://127.0.0.1:8110 "$(wc -l <fleet.txt)"
fi
sql --command 'vacuum analyze'
