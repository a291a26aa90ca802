# owned_irqs NIC: in rising order.
owned_irqs() {
    device=/sys/class/net/$1/device
    # A virtio NIC's IRQs belong to the PCI device above it. Above any other NIC is a bridge, with its own.
    [ -e "$device/irq" ] || [ -d "$device/msi_irqs" ] || device=$device/..
    owned=
    for digits in '?' '??' '???' '????' '?????*'; do
        for file in "$device"/msi_irqs/$digits; do
            [ -e "$file" ] && owned="$owned ${file##*/}"
        done
    done
    printf '%s\n' "${owned:-$(cat "$device/irq" 2>/dev/null)}"
}

# irqs_like NIC PATTERN: its own IRQs whose names match.
irqs_like() {
    for irq in $(owned_irqs "$1"); do
        for action in /proc/irq/"$irq"/$2; do
            case $action in @NOT_QUEUES@) continue ;; esac
            [ -d "$action" ] && printf '%s\n' "$irq" && break
        done
    done
}

# nth_irq NIC N COUNT PATTERN: of exactly COUNT vectors that match, the one with N before it.
nth_irq() {
    before=$2 count=$3
    set -- $(irqs_like "$1" "$4")
    [ "$#" = "$count" ] && shift "$before" && printf '%s\n' "$1"
}

# named_irqs NIC PATTERN...: the vector of each name. A name that several have is no queue's.
named_irqs() {
    owner=$1 named=
    shift
    for pattern; do
        set -- $(irqs_like "$owner" "$pattern")
        [ "$#" -le 1 ] || return
        named="$named${1:+ $1}"
    done
    [ -n "$named" ] && printf '%s\n' $named
}

# ring_irqs NIC q|rx|tx RING: the lowest number in a name is ring 0. Where names are cut short, so that
# numbers repeat or are missing, the vectors go by their order.
ring_irqs() {
    vectors= numbers=' ' cut= named=
    for irq in $(owned_irqs "$1"); do
        for action in /proc/irq/"$irq"/*/; do
            action=${action%/}
            case ${action##*/} in
            @RING_CASES@
            *) continue ;;
            esac
            number=${action%@*:*}
            number=${number##*[!0-9]}
            case "  $numbers" in *" $number "*) cut=yes ;; esac
            vectors="$vectors $way:$irq:$number" numbers="$numbers$number "
        done
    done
    for way in q rx tx; do
        case $2:$way in rx:tx | tx:rx) continue ;; esac
        lowest= place=0 numbered=
        for vector in $vectors; do
            [ "${vector%%:*}" = "$way" ] || continue
            irq=${vector#*:} number=${vector##*:}
            [ "$cut" ] && number=$place
            [ "$lowest" ] && [ "$lowest" -le "$number" ] || lowest=$number
            numbered="$numbered $number:${irq%:*}" place=$((place + 1))
        done
        for vector in $numbered; do
            [ "${vector%:*}" = $((lowest + $3)) ] && named="$named ${vector#*:}"
        done
    done
    [ -n "$named" ] && printf '%s\n' $named
}

# find_irqs NIC FINDER ARGUMENT...: sets $irqs.
find_irqs() {
    nic=$1 finder=$2
    shift 2
    [ -n "$nic" ] && irqs=$("$finder" "$nic" "$@")
}

# pin CPUS NIC FINDER ARGUMENT...
pin() {
    cpus=$1
    shift
    find_irqs "$@" || return
    for irq in $irqs; do
        echo "$cpus" > "/proc/irq/$irq/smp_affinity_list" || return
    done
    pinned=yes
}

# socket_is_safe: irqbalance 1.6.0 crashes when it is asked for its bans.
socket_is_safe() {
    said=$({ @VERSION@; } 2>&1)
    case $said in
    *'irqbalance version 1.'[7-9]* | *'irqbalance version 1.'[1-9][0-9]* | *'irqbalance version '[2-9].*) return 0 ;;
    esac
    printf 'nictune: irqbalance is not known to be 1.7.0 or later, so it is given no bans\n' >&2
    return 1
}

ask_irqbalance() {
    @CLIENT@ "$1"
}

# read_bans: sets $listed.
read_bans() {
    setup=$(ask_irqbalance setup) listed= previous=
    for word in $setup; do
        [ "$previous" = IRQ ] && listed="$listed $word"
        previous=$word
    done
    case $setup in *SLEEP*) return 0 ;; esac
    return 1
}

# are_listed IRQ...: these are banned, and no others.
are_listed() {
    for irq; do
        case "$listed " in *" $irq "*) ;; *) return 1 ;; esac
    done
    for irq in $listed; do
        case " $* " in *" $irq "*) ;; *) return 1 ;; esac
    done
}

# note_ban on|off NIC FINDER ARGUMENT...
note_ban() {
    state=$1
    shift
    find_irqs "$@" || return
    for irq in $irqs; do
        noted="$noted $irq"
        [ "$state" = off ] || bans="$bans $irq"
    done
}

# send_bans [OTHERS]: irqbalance takes only whole lists, so the other bans are sent along.
send_bans() {
    socket_is_safe || return
    waited=0
    until read_bans; do # just after its start, it has no socket yet
        [ "$waited" -lt 10 ] || return
        sleep 1
        waited=$((waited + 1))
    done
    list=
    for irq in ${1-$listed}; do
        case "$noted " in *" $irq "*) ;; *) list="$list $irq" ;; esac
    done
    list=$list$bans
    are_listed $list && return
    message="settings ban irqs${list:- NONE}${list:+ .}"
    if [ "${#message}" -gt @MOST_BYTES@ ]; then
        printf 'nictune: the bans do not fit into the @MOST_BYTES@ bytes that irqbalance reads\n' >&2
        return 1
    fi
    ask_irqbalance "$message"
    read_bans && are_listed $list
}

# has_bans: irqbalance has the bans that were noted.
has_bans() {
    socket_is_safe && read_bans || return
    for irq in $bans; do
        case "$listed " in *" $irq "*) ;; *) return 1 ;; esac
    done
}

# find_threads NIC: sets $napi to ID:PID for each of its NAPI threads that has an ID, the lowest first.
find_threads() {
    [ "$napi_of" = "$1" ] && return
    napi_of=$1
    napi=$(grep -sF "napi/$1-" /dev/null /proc/[0-9]*/comm | while IFS=: read -r file name; do
        number=${name#"napi/$1-"} folder=${file%/*}
        case $number in ('' | 0* | *[!0-9]*) continue ;; esac
        read -r stat < "$folder/stat" || continue
        case ${stat##*") "} in (?' 2 0 '*) printf '%s:%s\n' "$number" "${folder##*/}" ;; esac
    done | sort -n)
}

# nth_thread NIC N COUNT: sets $pid to the thread with N before it, of at least COUNT. IDs that repeat were
# cut short, and a spare thread after a gap is a namesake's. A NIC that is not threaded may have none.
nth_thread() {
    [ -n "$1" ] || return
    find_threads "$1"
    pid= place=0 first=${napi%%:*} last=
    for thread in $napi; do
        [ "${thread%:*}" != "$last" ] || { pid= && break; }
        [ "$place" = "$2" ] && pid=${thread#*:}
        last=${thread%:*} place=$((place + 1))
    done
    if [ "$place" -lt "$3" ] || { [ "$place" -gt "$3" ] && [ $((last - first)) -ge "$place" ]; }; then pid=; fi
    [ -n "$pid" ] || [ "$(cat "/sys/class/net/$1/threaded" 2>/dev/null)" != 1 ]
}

# pin_thread CPUS NIC N COUNT
pin_thread() {
    nth_thread "$2" "$3" "$4" || return
    [ -z "$pid" ] || taskset -p -c "$1" "$pid" > /dev/null
}
