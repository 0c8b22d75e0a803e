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

if [[ $LAB_NODES ]]; then
    # A lab of a chosen size is for measuring, so it runs as a site would.
    java_options=(-Xmx2g)
    settings=()
else
    # Tests count the rows that each query reads, from its plan in PostgreSQL's log.
    settings=(session_preload_libraries=auto_explain auto_explain.{log_min_duration=0,log_analyze=on,log_timing=off,log_format=json})
fi
start_postgres shared_buffers=1GB wal_level=minimal max_wal_senders=0
start weighty 8110 "${settings[@]}" </dev/null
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
