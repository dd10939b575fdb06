#!/bin/sh
# Scan on a Dask cluster of this machine's own: pipelines/cluster.sh downloads/ -o ships.gpkg
#
# Whoever reaches a scheduler or a worker can run any code on it, so both listen on loopback.
# To add machines, set HOST_ADDRESS to one on a trusted network and run the worker line on each,
# with its own address as --host. They need the same geoship, and the scenes at the same paths.
set -eu
HOST=${HOST_ADDRESS:-127.0.0.1}
PORT=${PORT:-8786}
WORKERS=${WORKERS:-2}

dask scheduler --host "$HOST" --port "$PORT" --no-dashboard --dashboard-address 127.0.0.1:0 &
scheduler=$!
dask worker "tcp://$HOST:$PORT" --host "$HOST" --nworkers "$WORKERS" --nthreads 1 \
    --no-dashboard --dashboard-address 127.0.0.1:0 &
trap 'kill $! $scheduler; wait' EXIT

geoship scan "$@" --scheduler "tcp://$HOST:$PORT"
