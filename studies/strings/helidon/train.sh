#!/bin/sh
# Runs the given server command under real load, then stops it, so that a JVM
# started with -XX:AOTCacheOutput writes a cache of what serving requests needs.
set -eu

HOST=127.0.0.1 "$@" &
server=$!
trap 'kill "$server" 2>/dev/null' EXIT
url=http://127.0.0.1:$PORT

tries=0
until "$ABREAST" load -c 1 -n 1 "$url/ready" >/dev/null 2>&1; do
	tries=$((tries + 1))
	if [ "$tries" -gt 300 ] || ! kill -0 "$server" 2>/dev/null; then
		echo "train.sh: the server did not come up at $url" >&2
		exit 1
	fi
	sleep 0.2
done

for size in 7 128 2048 8192; do
	"$ABREAST" load -c 16 -d 2s "$url/api/generated/$size"
done

trap - EXIT
kill "$server"
# A JVM that SIGTERM ends exits with 143.
wait "$server" || [ $? -eq 143 ]
