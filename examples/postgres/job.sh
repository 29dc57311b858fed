#!/bin/sh
# Writes to the ledger of schema.sql ten times a second, until the database refuses.
#
# Usage: hustings run -- ./job.sh, with PGHOST, PGUSER and PGDATABASE set as for psql.
set -eu

# Every statement of the session carries the term. If this host freezes inside a transaction, the
# server ends it, so that its lock does not hold up the next leader.
export PGOPTIONS="-c hustings.term=$HUSTINGS_TERM -c idle_in_transaction_session_timeout=2s"

while echo "INSERT INTO ledger (member) VALUES ($HUSTINGS_ID);"; do
  sleep 0.1
done | psql --no-psqlrc --quiet --set ON_ERROR_STOP=1
