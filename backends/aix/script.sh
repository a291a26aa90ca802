[ "$1" = stop ] && exit 0
LC_ALL=C PATH=$PATH:/usr/sbin:/usr/bin:/usr/lib/methods
export LC_ALL PATH
status=0 skip_cpus=

failed() {
    printf 'nictune: failed: %s\n' "$1" >&2
    status=1
}

# is_open ADAPTER...: one of them has an interface, or is a SEA.
is_open() {
    for each in "$@"; do
        ifconfig -a | grep -q "^e[nt]${each#ent}:" && return
        lsdev -Cc adapter -S a -F name:type:description | grep -Eq "^$each:(sea:|[^:]*:Shared Ethernet)" && return
    done
    return 1
}

# level_of ADAPTER QUEUE [PARENT...]: levels change when an adapter is configured anew.
# A member of an EtherChannel or a SEA may be reported only through a parent.
# entstat opens a port that is closed, which can log a hardware error, so it is asked only about open ones.
level_of() {
    adapter=$1 queue=$2
    shift 2
    is_open "$adapter" "$@" && for source in "$adapter" "$@"; do
        entstat -d "$source" 2>/dev/null | awk -v adapter="($adapter)" -v queue="$queue" '
            /^ETHERNET STATISTICS/ { ours = $3 == adapter }
            /^[^ \t]/ { listing = ours && /^Assigned Interrupt Source Numbers/; next }
            !listing { next }
            { name = "" }
            /Bus interrupt level/ { name = "v" (v++); level = $NF }
            /RX/ { name = (/TX/ ? "q" : "rx") (rx++); level = $1 }
            /TX/ { if (name == "") name = "tx" (tx + 0); tx++; level = $1 }
            name == queue { print level; found = 1; exit }
            END { exit !found }' && return
    done
    lsattr -El "$adapter" | awk -v queue="$queue" '
        $1 ~ /^busintr[0-9]*$/ && ("v" (v++)) == queue { print $2; found = 1 }
        END { exit !found }'
}

# bind_queue 'CPU...'|any ADAPTER QUEUE [PARENT...]
bind_queue() {
    cpus=$1
    shift
    level=$(level_of "$@") || return
    if [ "$cpus" = any ]; then
        bindintcpu -u "$level"
        case $(bindintcpu -q "$level") in *unbound*) return 0 ;; *) return 1 ;; esac
    fi
    for cpu in $cpus; do
        # An interrupt that is bound to CPU 0 stays there until the next reboot.
        [ "$cpu" != 0 ] || return
        case "$(bindprocessor -q) " in *" $cpu "*) ;; *) return 1 ;; esac
    done
    bindintcpu "$level" $cpus
    bound=$(bindintcpu -q "$level")
    set -- $(printf '%s\n' "${bound##*:}" | tr , ' ')
    [ "$*" = "$cpus" ]
}

# holds -E|-P DEVICE ATTRIBUTE=VALUE...: the saved or the running values. Not every device tells the latter.
holds() {
    view=$1 device=$2
    shift 2
    for pair in "$@"; do
        value=$(lsattr "$view" -l "$device" -a "${pair%%=*}" -F value 2>/dev/null) ||
            value=$(lsattr -E -l "$device" -a "${pair%%=*}" -F value) || return
        [ "${value:-NULL}" = "${pair#*=}" ] || return
    done
}

# hash_is CHANNEL VALUE [SEA]: the driver's own word counts, since lsattr -P may not follow ethchan_config.
hash_is() {
    running=$(is_open "$1" $3 && entstat -d "${3:-$1}" 2>/dev/null | awk -v channel="($1)" '
        /^ETHERNET STATISTICS/ { ours = $3 == channel }
        !ours || !/^Hash mode:/ { next }
        /: *[Ss]ource and [Dd]estination/ { print "src_dst_port"; exit }
        /: *[Ss]ource.* [Pp]ort/ { print "src_port"; exit }
        /: *[Dd]estination.* [Pp]ort/ { print "dst_port"; exit }
        /: *[Dd]estination IP/ { print "default"; exit }')
    if [ "$running" ]; then [ "$running" = "$2" ]; else holds -P "$1" "hash_mode=$2"; fi
}

# set_hash CHANNEL VALUE -c [-p SEA] ...: the rest are the arguments of ethchan_config.
set_hash() {
    channel=$1 hashing=$2 sea=
    shift 2
    [ "$2" != -p ] || sea=$3
    hash_is "$channel" "$hashing" $sea && holds -E "$channel" "hash_mode=$hashing" && return
    (trap '' HUP INT QUIT TERM PIPE; ethchan_config "$@" </dev/null)
    hash_is "$channel" "$hashing" $sea
}

# set_attributes -P|-U|'' DEVICE ATTRIBUTE=VALUE...: an interrupted chdev can corrupt the device database.
set_attributes() {
    flag=$1 device=$2
    shift 2
    holds -E "$device" "$@" && { [ "$flag" = -P ] || holds -P "$device" "$@"; } && return
    (
        trap '' HUP INT QUIT TERM PIPE
        for pair in "$@"; do
            shift
            set -- "$@" -a "$pair"
        done
        chdev -l "$device" "$@" $flag </dev/null
    )
    holds -E "$device" "$@"
}

# tunable_is no|schedo NAME COLUMN VALUE: column 2 is the running value, and 4 the next boot's.
tunable_is() {
    "$1" -F -x | awk -F, -v name="$2" -v column="$3" -v value="$4" '
        $1 == name {
            shown = $column
            if (shown ~ /^[0-9]+[KMG]$/) shown *= 1024 ^ index("KMG", substr(shown, length(shown)))
            found = shown == value
        }
        END { exit !found }'
}

# bind_all NAME CPU|any: every process of that name.
bind_all() {
    pids=$(ps -A -o pid= -o comm= | awk -v name="$1" '$2 == name { print $1 }')
    [ -n "$pids" ] || return
    for pid in $pids; do
        if [ "$2" = any ]; then bindprocessor -u "$pid"; else bindprocessor "$pid" "$2"; fi || return
    done
}
