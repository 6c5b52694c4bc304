# shellcheck shell=sh
# Runs $NBODY and $INCLUDES through a server on the other side of a veth pair.
# Start it in an empty folder, as root of new network and mount namespaces: these become the client's.
set -eu

wait_for() {
    until [ -s "$1" ]; do
        kill -0 "$server"
        sleep 0.05
    done
}

if [ "${1:-}" = server ]; then
    "$IP" link add server type veth peer name client netns "$PPID"
    "$IP" address add 10.74.70.1/24 dev server
    "$IP" link set server up
    exec "$FARCL" serve --listen 10.74.70.1:7470 --state-dir server/state --url-file server/url >&2
fi

mkdir server client
unshare --net --mount sh "$0" server &
server=$!
trap 'kill "$server"; wait "$server"' EXIT
wait_for server/url
url=$(cat server/url)
"$IP" address add 10.74.70.2/24 dev client
"$IP" link set client up

# From here on the client sees neither the server's files nor a driver, and has a folder of its own.
for folder in server client /etc/OpenCL "$OCL_ICD_VENDORS"; do
    mount -t tmpfs none "$folder"
done
if "$NBODY" >/dev/null 2>&1; then
    echo "the client still sees a driver" >&2
    exit 1
fi

"$FARCL" run --server "$url" -- "$NBODY"
EXPECT_FARCL=1 "$FARCL" run --server "$url" -- "$INCLUDES" include_by_absolute_path "$PWD/client"
