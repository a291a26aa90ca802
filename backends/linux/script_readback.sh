# expect VALUE KEY: $now is that value.
expect() {
    case $adjusted in *"|$2 $1 $now|"*) return 0 ;; esac
    [ "$now" = "$1" ] || failed "$2 reads ${now:-nothing}, not $1"
}

# not_taken KEY...: their command failed, which an old ethtool also does when there is nothing to change.
not_taken() {
    refused="$refused $* "
}

# expect_about NUMBER OLD KEY: a driver may round a number that it has taken, but not ignore it.
expect_about() {
    case $refused in *" $3 "*) expect "$1" "$3"; return ;; esac
    case $now in '' | *[!0-9]* | "$1") expect "$1" "$3"; return ;; esac
    if [ "$now" = "$2" ] && { [ $((now * 2)) -lt "$1" ] || [ "$now" -gt $(($1 * 2)) ]; }; then
        expect "$1" "$3"
    else
        printf 'nictune: adjusted: %s reads %s, not %s\n' "$3" "$now" "$1" >&2
        { printf '|%s|' "$3 $1 $now" >> /run/nictune-tune.adjusted; } 2> /dev/null
    fi
}

# recall_adjusted: a number counts as held if it reads as the driver rounded it before.
recall_adjusted() {
    adjusted=$(cat /run/nictune-tune.adjusted 2> /dev/null)
}

# words_in FILE: sets $now, with one space between words.
words_in() {
    now=$(tr -s '\t\n ' '   ' < "$1")
    now=${now% }
}

# mask_in FILE: sets $now, without commas and leading zeros.
mask_in() {
    now=$(tr -d , < "$1") || return
    now=${now#"${now%%[!0]*}"}
    now=${now:-0}
}

# ask_ethtool FLAG NIC: sets $fields to its lines, in lower case and without spaces and dashes.
ask_ethtool() {
    fields="|$(ethtool "$1" "$2" | tr 'A-Z\n' 'a-z|' | tr -d ' \t-')"
}

# field LABEL...: sets $now from the last such line, as the current values follow the maximums.
field() {
    now=
    for label; do
        case $fields in *"|$label:"*) now=${fields##*"|$label:"} ;; esac
    done
    now=${now%%"|"*}
    now=${now%"[fixed]"}
}

# hash_fields NIC FLOW: sets $now to the letters that ethtool takes.
hash_fields() {
    said=$(ethtool -n "$1" rx-flow-hash "$2") now=
    for pair in L2DA=m 'VLAN tag=v' 'L3 proto=t' 'IP SA=s' 'IP DA=d' 'L4 bytes 0 & 1=f' 'L4 bytes 2 & 3=n'; do
        case $said in *"${pair%=*}"*) now=$now${pair#*=} ;; esac
    done
}

# table_is NIC default|equal N|weight N...: its RSS table is the one that ethtool makes of these words.
table_is() {
    said=$(ethtool -x "$1") || return
    entries=$(printf '%s\n' "$said" | while read -r row rest; do
        case $row in (*[!0-9]*:) ;; (?*:) printf '%s\n' "$rest" ;; esac
    done)
    rings=${said#* with } kind=$2 size=0 sum=0 slot=0 ring=-1 partial=0
    shift 2
    for entry in $entries; do size=$((size + 1)); done
    for weight; do sum=$((sum + weight)); done
    [ "$kind" = default ] && sum=${rings%% *}
    for entry in $entries; do
        [ "$kind" = weight ] || ring=$((slot % sum))
        while [ "$kind" = weight ] && [ "$slot" -ge $((size * partial / sum)) ]; do
            ring=$((ring + 1)) partial=$((partial + $1))
            shift
        done
        [ "$entry" = "$ring" ] || return
        slot=$((slot + 1))
    done
    [ "$size" -gt 0 ]
}

# cpus_at CPUS NIC FINDER ARGUMENT...: sets $now. As a busy IRQ moves, the kernel shows its old CPUs, or none.
cpus_at() {
    cpus=$1 now=
    shift
    find_irqs "$@" || return
    for irq in $irqs; do
        words_in "/proc/irq/$irq/smp_affinity_list"
        if [ "$now" != "$cpus" ] && [ -z "$paused" ]; then
            paused=yes
            sleep 1
            words_in "/proc/irq/$irq/smp_affinity_list"
        fi
        [ "$now" = "$cpus" ] || return
    done
}

# thread_cpus FOLDER: sets $now.
thread_cpus() {
    words_in "$1/status"
    now=${now##*Cpus_allowed_list: }
    now=${now%% *}
}

# are_bound NAME CPUS
are_bound() {
    pids=$(pidof -- "$1") || failed "no process is named $1"
    for pid in $pids; do
        thread_cpus "/proc/$pid"
        expect "$2" "process/$1/cpus"
    done
}

# polled_on CPUS NIC N COUNT: sets $now. Where no thread is left, none has other CPUs.
polled_on() {
    now=
    nth_thread "$2" "$3" "$4" || return
    now=$1
    [ -z "$pid" ] || thread_cpus "/proc/$pid"
}

# service_state STATE: sets $now. systemctl returns before irqbalance has a process by its name.
service_state() {
    waited=0
    while :; do
        pidof irqbalance > /dev/null && now=running || now=stopped
        [ "$now" != "$1" ] && [ "$waited" -lt 10 ] || return 0
        sleep 1
        waited=$((waited + 1))
    done
}
