# shellcheck shell=bash
# Starting, recognising and ending the lab's processes.

# Sets STAT to the fields of /proc/PID/stat from the state on. Fails for a zombie.
read_stat() {
    local line
    { read -r line <"/proc/$1/stat"; } 2>/dev/null || return 1
    read -ra STAT <<<"${line##*) }"
    # A threaded process shows as a zombie while its other threads still hold files.
    [[ ${STAT[0]} != Z ]] || ((STAT[17] > 1))
}

has_ended() {
    local pid
    for pid; do
        if read_stat "$pid"; then return 1; fi
    done
}

# Pids are reused; a pid with its start time and boot is not.
identity() {
    read_stat "$1" && echo "$1 ${STAT[19]} $(</proc/sys/kernel/random/boot_id)"
}

# Prints the pid in a record if it is still the process that was recorded.
recorded_pid() {
    local pid rest
    [[ -s $1 ]] && read -r pid rest <"$1" &&
        [[ $(identity "$pid") == "$pid $rest" ]] && echo "$pid"
}

# spawn NAME LOG COMMAND...: detached, with none of the caller's streams, locks,
# environment or ignored signals.
spawn() {
    local name=$1 log=$2
    shift 2
    setsid env -i -C / --default-signal PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@" \
        </dev/null >>"$log" 2>&1 8>&- 9>&- &
    disown $!
    identity $! >"$RUN/pids/$name" || true # await_hosts reports an early end
}

ended_processes() {
    local record
    for record in "$RUN"/pids/*; do
        recorded_pid "$record" >/dev/null || echo "${record##*/}"
    done
}

lab_pids() {
    local record namespace
    for record in "$RUN"/pids/*; do
        recorded_pid "$record" || true
    done
    for namespace in $(lab_namespaces); do
        ip netns pids "$namespace" 2>/dev/null || true
    done
}

lineage() {
    local pid=$$
    while ((pid > 0)) && read_stat "$pid"; do
        echo "$pid"
        pid=${STAT[1]}
    done
}

end_pids() {
    kill -TERM "$@" 2>/dev/null || true
    wait_until 3 has_ended "$@" && return 0
    local pid
    for pid; do
        has_ended "$pid" || kill -KILL "$pid" 2>/dev/null || true
    done
    wait_until 10 has_ended "$@" || die "these processes did not end: $*"
}

stop_processes() {
    local spared pid pids
    # "down" may be typed in a shell that "run" started.
    spared=" $(lineage | xargs) "
    for _ in 1 2 3; do # again, for children born in the meantime
        pids=()
        for pid in $(lab_pids); do
            [[ $spared == *" $pid "* ]] || has_ended "$pid" || pids+=("$pid")
        done
        ((${#pids[@]})) || return 0
        end_pids "${pids[@]}"
    done
}
