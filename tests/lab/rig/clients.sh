# shellcheck shell=bash
# Load clients: namespaces on the load bridge, each with an sshd of its own.

readonly MAX_CLIENTS=5

client_address() { echo "198.18.2.$((10 + $1))"; }

connect_client() {
    local name=client$1 namespace=$NS-client$1
    add_namespace "$namespace"
    lab_ip link add "$name" type veth peer name eth0 netns "$namespace"
    lab_ip link set "$name" master load up
    ip -netns "$namespace" address add "$(client_address "$1")/24" dev eth0
    ip -netns "$namespace" link set eth0 up
}

start_client() {
    local name=client$1
    # The clients share this machine's kernel, so their root cannot undo the
    # read-only mounts, load modules or set the clock. The shell stays as
    # process 1 to reap orphans.
    spawn "$name" "$RUN/$name.log" ip netns exec "$NS-$name" \
        unshare --mount --uts --ipc --pid --kill-child \
        "$RIG/enter-tree" "$TREE" "$RUN/root" "$name" "$IMAGE/client" \
        setpriv --bounding-set=-sys_admin,-sys_module,-sys_time,-sys_boot,-sys_rawio,-mknod \
        sh -c '/usr/sbin/sshd -D -e -f /run/image/sshd_config; exit'
}

start_clients() {
    local n
    for ((n = 1; n <= CLIENTS; n++)); do
        connect_client "$n"
        start_client "$n"
    done
}
