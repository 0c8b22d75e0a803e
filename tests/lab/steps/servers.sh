# shellcheck shell=bash
# Starts PostgreSQL and PuppetDB, for the steps that need them.
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
# Most of a small server's life is its start, which the optimising compiler only slows.
java_options=(-Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:+UseTransparentHugePages)

as_postgres() {
    setpriv --reuid postgres --regid postgres --init-groups "$postgres_bin/$1" "${@:2}"
}

# Starts it with any further settings given, unless an earlier step has.
start_postgres() {
    [[ ! -d postgres ]] || return 0
    install -d -o postgres postgres
    as_postgres initdb --auth trust --encoding UTF8 --locale C.UTF-8 --no-sync postgres/data
    # Shared memory that is mapped from a file goes away with the lab.
    printf '%s\n' fsync=off jit=off max_connections=300 dynamic_shared_memory_type=mmap "$@" \
        >>postgres/data/postgresql.conf
    install -o postgres -m 644 /dev/null log/postgres
    as_postgres pg_ctl start --wait -D postgres/data --log log/postgres -o '-k /run/lab/postgres'
}

# start NAME PORT [SETTING...], with settings for its database, and further [jetty] settings on standard input.
# Nothing expires, however long the lab is up.
start() {
    local setting
    as_postgres createdb -h 127.0.0.1 "$1"
    as_postgres psql -h 127.0.0.1 -c 'create extension pg_trgm' "$1"
    for setting in "${@:3}"; do
        as_postgres psql -h 127.0.0.1 -c "alter database $1 set $setting"
    done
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
        java "${java_options[@]}" -XX:-UsePerfData -cp /usr/share/puppetdb/puppetdb.jar \
            clojure.main -m puppetlabs.puppetdb.core services --config "$1/conf" \
            --bootstrap-config /etc/puppetdb/bootstrap.cfg &
        echo $! >"$1/pid"
        wait $! || true
    done
}

await() {
    curl -sSf --retry 600 --retry-delay 1 --retry-all-errors "http://127.0.0.1:$1/pdb/query/v4/nodes" 2>&1 | tail -n 1
}
