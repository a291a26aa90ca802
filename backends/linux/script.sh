PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin
status=0 taken= skip_cpus= refused= pinned= paused= noted= bans= was_balanced= napi_of= adjusted=

# failed WHAT
failed() {
    printf 'nictune: failed: %s\n' "$1" >&2
    status=1
}

# refuse WHY: only before anything has changed.
refuse() {
    printf 'nictune: refused, and nothing was changed: %s\n' "$1" >&2
    exit 1
}

# is_at NIC BUS
is_at() {
    case $(cd -P "/sys/class/net/$1/device" 2>/dev/null && pwd) in
    */"$2" | */"$2"/virtio*) return 0 ;;
    esac
    return 1
}

# nic_at BUS NAME: the interface at a bus address, since names can swap when drivers are reloaded.
# NAME decides among several, and stands in on a host that has nothing at that address.
nic_at() {
    for dir in "/sys/class/net/$2" /sys/class/net/*; do
        is_at "${dir##*/}" "$1" && printf '%s\n' "${dir##*/}" && return
    done
    printf '%s\n' "$2"
}

# nic_numbered INDEX NAME: a container's interface, or nothing if it has gone. Another may have its name.
nic_numbered() {
    { read -r index < "/sys/class/net/$2/ifindex"; } 2> /dev/null && [ "$index" = "$1" ] && printf '%s\n' "$2" && return
    for dir in /sys/class/net/*; do
        { read -r index < "$dir/ifindex"; } 2> /dev/null && [ "$index" = "$1" ] && printf '%s\n' "${dir##*/}" && return
    done
}

# is_home: this is the machine that the script was made on. Clones share a machine id, but not a name.
is_home() {
    [ -n "$machine" ] || return
    digest=$(printf 'nictune %s %s' "$(cat /etc/machine-id)" "$(cat /proc/sys/kernel/hostname)" | sha256sum)
    case $digest in "$machine"*) return 0 ;; esac
    return 1
} 2> /dev/null

# find_nic BUS NAME DRIVER: sets $found to the NIC that is meant, or to nothing if it does not turn up.
find_nic() {
    waited=0
    until found=$(nic_at "$1" "$2") && [ -d "/sys/class/net/$found" ]; do
        [ "$waited" -lt 20 ] || { found= && failed "there is no $2, and no NIC at $1" && return; }
        sleep 1
        waited=$((waited + 1))
    done
    if [ "$found" != "$2" ]; then
        if [ -d "/sys/class/net/$2" ] && ! is_home; then
            refuse "it is for $2 at $1, but here that address belongs to $found, and $2 is another NIC"
        fi
        for dir in /sys/class/net/*; do
            [ "${dir##*/}" != "$found" ] && is_at "${dir##*/}" "$1" &&
                refuse "it is for $2 at $1, but here that address belongs to $found and ${dir##*/}"
        done
    fi
    if [ -n "$3" ] && ! is_at "$2" "$1"; then
        driver=$(cd -P "/sys/class/net/$found/device/driver" 2>/dev/null && pwd)
        [ "${driver##*/}" = "$3" ] || refuse "it is for $2 at $1, but $found is another kind of card, not $3"
    fi
    case "$taken " in *" $found "*) refuse "$2 and another of its NICs would both be $found" ;; esac
    taken="$taken $found"
    [ "$found" = "$2" ] || printf 'nictune: %s is %s here: that is the NIC at %s\n' "$2" "$found" "$1" >&2
}

# other_topology WHY: the steps that name CPUs are skipped, and irqbalance is left to place the IRQs.
other_topology() {
    [ "$skip_cpus" ] || printf 'nictune: refused to place anything on CPUs: %s\n' "$1" >&2
    skip_cpus=yes status=1
}

# online_in FILE: the online CPUs of a list such as 0-3,8, with a space before each.
online_in() {
    for span in $(tr , ' ' < "$1"); do
        cpu=${span%-*}
        while [ "$cpu" -le "${span#*-}" ]; do
            online=1 file=/sys/devices/system/cpu/cpu$cpu/online
            [ -r "$file" ] && read -r online < "$file"
            [ "$online" = 0 ] || printf ' %s' "$cpu"
            cpu=$((cpu + 1))
        done
    done
}

# expect_core CPU...: these, and no others, are the threads of one core.
expect_core() {
    dir=/sys/devices/system/cpu/cpu$1 threads=
    if [ -r "$dir/topology/thread_siblings_list" ]; then
        threads=$(online_in "$dir/topology/thread_siblings_list")
    elif [ -d "$dir" ] && [ "$(cat "$dir/online" 2>/dev/null)" != 0 ]; then
        threads=" $1"
    fi
    [ "$threads" = " $*" ] || other_topology "the core of CPU $1 had CPUs $*, but here it has${threads:- none}"
}

# expect_node NODE CPU...: a kernel without NUMA has no nodes to differ.
expect_node() {
    [ -d /sys/devices/system/node ] || return 0
    node=$1 members=
    list=/sys/devices/system/node/node$1/cpulist
    [ -r "$list" ] && members=$(online_in "$list")
    shift
    for cpu; do
        case "$members " in *" $cpu "*) ;; *) other_topology "CPU $cpu was on node $node, but here it is not" ;; esac
    done
}

# expect_card NIC NODE: -1 is unknown.
expect_card() {
    device=/sys/class/net/$1/device
    node=$(cat "$device/numa_node" 2>/dev/null || cat "$device/../numa_node" 2>/dev/null)
    case $node in '' | -1 | "$2") ;; *) other_topology "$1 was on node $2, but here it is on node $node" ;; esac
}

# wait_link NIC: many drivers request their IRQs only as the link comes up.
wait_link() {
    [ -n "$1" ] || return 0
    waited=0
    until [ "$(cat "/sys/class/net/$1/carrier" 2>/dev/null)" = 1 ] || [ "$waited" -ge 20 ]; do
        sleep 1
        waited=$((waited + 1))
    done
}

# is_balanced: at boot, systemd may have started irqbalance so lately that it has no process by its name.
is_balanced() {
    pidof irqbalance > /dev/null || [ -L /run/systemd/units/invocation:irqbalance.service ]
}

# bind_all NAME CPUS: every thread of every process of that name. At boot it may be yet to start.
bind_all() {
    waited=0
    until pids=$(pidof -- "$1"); do
        [ "$waited" -lt 60 ] || return
        sleep 1
        waited=$((waited + 1))
    done
    for pid in $pids; do
        taskset -a -p -c "$2" "$pid" > /dev/null || return
    done
}

# remove_instance FOLDER: the kernel refuses while one of a tracing instance's files is open.
remove_instance() {
    waited=0
    until [ ! -e "$1" ] || rmdir "$1" || [ "$waited" -ge 20 ]; do
        sleep 1
        waited=$((waited + 1))
    done
    [ -d "${1%/*}" ] && [ ! -e "$1" ]
}

# disable_idle CPU STATE 0|1: a dash in the state's name may stand for a space.
disable_idle() {
    for state in /sys/devices/system/cpu/cpu"$1"/cpuidle/state*; do
        [ "$(tr ' ' - < "$state/name")" = "$2" ] && { echo "$3" > "$state/disable"; return; }
    done
    return 1
}
