# shellcheck shell=bash
# Messages, logs, locks and waiting.

say() { printf 'lab: %s\n' "$*" >&2; }

die() {
    say "$@"
    exit 1
}

misuse() {
    say "$@"
    usage >&2
    exit 2
}

digest() { sha256sum | cut -c1-12; }

show_log() {
    [[ -s $1 ]] || return 0
    say "the end of $1:"
    # Without control characters, a boot log cannot redraw the terminal.
    tail -n 25 "$1" | tr -d '\000-\010\013-\037' | sed 's/^/    /' >&2
}

# logged LOG COMMAND...: quiet unless the command fails.
logged() {
    local log=$1 status
    shift
    # Not "command || die", which would switch errexit off inside a function.
    set +e
    (
        set -e
        "$@"
    ) >"$log" 2>&1
    status=$?
    set -e
    ((status)) || return 0
    show_log "$log"
    die "$1 failed with status $status"
}

# lock FILE DESCRIPTOR: held until the descriptor is closed.
lock() {
    eval "exec $2>>\"\$1\""
    flock -n "$2" && return 0 # in a trap, a bare return repeats the exit status
    say "waiting for another lab command"
    flock "$2"
}

# wait_until SECONDS COMMAND...
wait_until() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS <= deadline)) || return 1
        sleep 0.2
    done
}
