PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin
status=0

# failed STATUS WHAT. Old ethtool exits with 78 or 80 when there was nothing to change.
failed() {
    case $1 in 78 | 80) return ;; esac
    printf 'nictune: failed: %s\n' "$2" >&2
    status=1
}

# nic_at BUS NAME: the interface at a bus address, since names can swap when drivers are reloaded.
# NAME decides among several, and stands in on a host that has nothing at that address.
nic_at() {
    for dir in "/sys/class/net/$2" /sys/class/net/*; do
        case $(cd -P "$dir/device" 2>/dev/null && pwd) in
        */"$1" | */"$1"/virtio*) printf '%s\n' "${dir##*/}" && return ;;
        esac
    done
    printf '%s\n' "$2"
}

# wait_link NIC: many drivers request their IRQs only as the link comes up.
wait_link() {
    waited=0
    until [ "$(cat "/sys/class/net/$1/carrier" 2>/dev/null)" = 1 ] || [ "$waited" -ge 20 ]; do
        sleep 1
        waited=$((waited + 1))
    done
}

# irq_of NIC PATTERN...: the NIC's own IRQs whose names match.
irq_of() {
    device=/sys/class/net/$1/device
    shift
    # A virtio NIC's IRQs belong to the PCI device above it. Above any other NIC is a bridge, with its own.
    [ -e "$device/irq" ] || [ -d "$device/msi_irqs" ] || device=$device/..
    owned=$(ls "$device/msi_irqs" 2>/dev/null)
    for irq in ${owned:-$(cat "$device/irq" 2>/dev/null)}; do
        for pattern; do
            for action in /proc/irq/"$irq"/$pattern; do
                case $action in @NOT_QUEUES@) continue ;; esac
                [ -d "$action" ] && printf '%s\n' "$irq"
            done
        done
    done
}

# pin NIC CPUS PATTERN...
pin() {
    nic=$1 cpus=$2
    shift 2
    irqs=$(irq_of "$nic" "$@")
    [ -n "$irqs" ] || return 1
    for irq in $irqs; do
        echo "$cpus" > "/proc/irq/$irq/smp_affinity_list" || return
    done
}

# ban NIC on|off PATTERN...: irqbalance takes only whole lists, so the other bans are sent along.
ban() {
    nic=$1 state=$2
    shift 2
    waited=0
    until setup=$(ask_irqbalance setup); do # just after its start, it has no socket yet
        [ "$waited" -lt 5 ] && pidof irqbalance > /dev/null || return 1
        sleep 1
        waited=$((waited + 1))
    done
    ours=$(irq_of "$nic" "$@" | tr '\n' ' ')
    [ -n "$ours" ] || return 1
    list= previous=
    for word in $setup; do
        if [ "$previous" = IRQ ]; then
            case " $ours" in *" $word "*) ;; *) list="$list $word" ;; esac
        fi
        previous=$word
    done
    [ "$state" = on ] && list="$list ${ours% }"
    ask_irqbalance "settings ban irqs${list:- NONE}"
}

# bind_all NAME CPUS: every thread of every process of that name.
bind_all() {
    pids=$(pidof -- "$1") || return
    for pid in $pids; do
        taskset -a -p -c "$2" "$pid" > /dev/null || return
    done
}
