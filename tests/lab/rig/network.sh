# shellcheck shell=bash
# The lab's network namespace, taps and bridges. Nothing here routes, and no
# link passes through this machine's root namespace.

lab_ip() { ip -netns "$NS" "$@"; }

lab_namespaces() {
    local path
    for path in "/run/netns/$NS" "/run/netns/$NS"-client[0-9]; do
        if [[ -e $path ]]; then echo "${path##*/}"; fi
    done
}

add_namespace() {
    ip netns add "$1"
    ip -netns "$1" link set lo up
    # Both settings are private to the namespace. Without IPv6 an idle link is silent.
    ip netns exec "$1" sh -ec '
        cd /proc/sys/net
        echo 0 >ipv4/ip_forward
        [ ! -d ipv6 ] || echo 1 >ipv6/conf/default/disable_ipv6'
}

# add_tap NAME [FLAG]
add_tap() {
    lab_ip tuntap add dev "$1" mode tap "${@:2}"
    lab_ip link set "$1" up
}

# add_bridge NAME TAP...
add_bridge() {
    local bridge=$1 tap
    shift
    # A snooping bridge sends IGMP reports of its own.
    lab_ip link add "$bridge" type bridge stp_state 0 forward_delay 0 mcast_snooping 0
    for tap; do
        add_tap "$tap"
        lab_ip link set "$tap" master "$bridge"
    done
    lab_ip link set "$bridge" up
}

# The MAC is set so that a bridge keeps it when a test takes a port away.
assign_subnet() {
    lab_ip link set "$1" address "02:00:c6:12:0$2:01"
    lab_ip address add "198.18.$2.1/24" dev "$1"
}

make_network() {
    # "ip netns add" mounts this folder on itself, and "delete" leaves that.
    mountpoint -q /run/netns || touch "$RUN/mounted-netns"
    add_namespace "$NS"
    add_tap ctl
    add_tap oob multi_queue
    add_bridge load igb
    add_tap vmx
    add_bridge spare spare0 spare1
    assign_subnet ctl 0
    assign_subnet oob 1
    assign_subnet load 2
    assign_subnet vmx 3
    assign_subnet spare 4
}

remove_namespaces() {
    local namespace
    for namespace in $(lab_namespaces); do
        ip netns delete "$namespace"
    done
    if [[ -e $RUN/mounted-netns && -z $(ls -A /run/netns 2>/dev/null) ]]; then
        umount /run/netns 2>/dev/null || true
    fi
}
