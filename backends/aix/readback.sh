# is_bound 'CPU...'|any ADAPTER QUEUE [PARENT...]
is_bound() {
    cpus=$1
    shift
    level=$(level_of "$@") && bound=$(bindintcpu -q "$level") || return
    case $bound in *unbound*) set -- any ;; *) set -- $(printf '%s\n' "${bound##*:}" | tr , ' ') ;; esac
    [ "$*" = "$cpus" ]
}

# runs_on PID CPU|any: every thread does. A process that has ended has nothing to restore.
runs_on() {
    ps -A -o pid= -o comm= | awk -v pid="$1" '$1 == pid { found = 1 } END { exit !found }' || return 0
    ps -m -p "$1" -o THREAD | awk -v cpu="$2" '
        $1 $2 $3 == "---" { threads++; bound = $(NF - 1); if ((bound == "-" ? "any" : bound) != cpu) apart = 1 }
        END { exit apart || !threads }'
}
