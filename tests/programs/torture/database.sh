#!/bin/bash
# database.sh PORT TRANSACTIONS: makes a PostgreSQL cluster, loads it, crashes it and checks its sums.
set -euo pipefail
PGDATA=$(mktemp -d -p .)
export PGDATA PGHOST=127.0.0.1 PGPORT=$1 PGDATABASE=postgres PGUSER=test PGPASSWORD=$SRANDOM$SRANDOM

serve() {
    pg_ctl -s -w -l "$PGDATA/log" start -o "-h $PGHOST -k '' -c fsync=off"
}

initdb -N -U $PGUSER -A scram-sha-256 --pwfile=<(echo "$PGPASSWORD") >/dev/null
trap 'pg_ctl -s -w stop -m fast' EXIT
serve
pgbench -i -q 2>/dev/null
pgbench -n -c 8 -j 2 -t "$2" --random-seed=1 2>&1 | grep '^number of'
pgbench -n -S -C -c 2 -t 20 2>&1 | grep '^number of'
pg_ctl -s -w stop -m immediate
serve
psql -XAt <<'SQL'
select count(*), sum(delta) from pgbench_history;
set parallel_setup_cost = 0;
set parallel_tuple_cost = 0;
select sum(abalance) from pgbench_accounts;
set statement_timeout = 500;
select count(*) from generate_series(1, 100000) a, generate_series(1, 100000) b;
reset statement_timeout;
vacuum analyze;
SQL
