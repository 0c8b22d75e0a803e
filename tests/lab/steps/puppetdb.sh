# shellcheck shell=bash
# Two PuppetDBs with the same fleet: one that nothing writes to, so that its answers hold still, and one for writers.
# A third is empty, and starts again whenever it is ended.
loader=$1
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

as_postgres() {
    setpriv --reuid postgres --regid postgres --init-groups "$postgres_bin/$1" "${@:2}"
}

# start NAME PORT, with further [jetty] settings on standard input. Nothing expires, however long the lab is up.
start() {
    as_postgres createdb -h 127.0.0.1 "$1"
    as_postgres psql -h 127.0.0.1 -c 'create extension pg_trgm' "$1"
    mkdir -p "$1/conf"
    cp /etc/puppetdb/conf.d/auth.conf "$1/conf"
    cat >"$1/conf/config.ini" <<END
[global]
vardir = /run/lab/$1
logging-config = /etc/lab/logback.xml
[puppetdb]
disable-update-checking = true
[database]
subname = //127.0.0.1:5432/$1
username = postgres
password = unused
connection-timeout = 120000
gc-interval = 0
node-ttl = 0d
[jetty]
host = 127.0.0.1
port = $2
$(cat)
END
    supervise "$1" >"log/$1" 2>&1 &
}

supervise() {
    while sleep 1; do
        java -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp /usr/share/puppetdb/puppetdb.jar \
            clojure.main -m puppetlabs.puppetdb.core services --config "$1/conf" \
            --bootstrap-config /etc/puppetdb/bootstrap.cfg &
        echo $! >"$1/pid"
        wait $! || true
    done
}

await() {
    curl -sSf --retry 600 --retry-delay 1 --retry-all-errors "http://127.0.0.1:$1/pdb/query/v4/nodes" 2>&1 | tail -n 1
}

load() {
    await "$2"
    "$loader" "http://127.0.0.1:$2" "$(wc -l <fleet.txt)"
    as_postgres psql -h 127.0.0.1 -c analyze "$1"
}

install -d -o postgres postgres
as_postgres initdb --auth trust --encoding UTF8 --locale C.UTF-8 --no-sync postgres/data
# Shared memory that is mapped from a file goes away with the lab.
as_postgres pg_ctl start --wait -D postgres/data \
    -o '-k /run/lab/postgres -c fsync=off -c jit=off -c max_connections=300 -c dynamic_shared_memory_type=mmap'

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
