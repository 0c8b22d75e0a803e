# shellcheck shell=bash
# Two PuppetDBs with the same fleet: one that nothing writes to, so that its answers hold still, and one for writers.
# A third is empty, and starts again whenever it is ended.
loader=$1
# shellcheck source=tests/lab/steps/servers.sh
source "${BASH_SOURCE%/*}/servers.sh"

load() {
    await "$2"
    "$loader" "http://127.0.0.1:$2" "$(wc -l <fleet.txt)"
    as_postgres psql -h 127.0.0.1 -c analyze "$1"
}

# shellcheck disable=SC2119
start_postgres
start fleet 8080 <<END
ssl-host = 127.0.0.1
ssl-port = 8081
ssl-key = /run/lab/ssl/server.key
ssl-cert = /run/lab/ssl/server.pem
ssl-ca-cert = /run/lab/ssl/ca.pem
END
start scratch 8090 </dev/null
start empty 8100 </dev/null
nginx -c /etc/lab/nginx.conf -e /run/lab/log/nginx

load scratch 8090 &
load fleet 8080
wait $!
await 8100
