"""The scripts that run a load tool: POSIX sh and base tools only, as a host or a client may be AIX."""

import shlex
from collections.abc import Iterable, Sequence

from nictune.core.host.cpulist import format_list
from nictune.core.host.host import Host

from . import usage

MISSING, FAILED, READY, ALIVE = "nictune: missing", "nictune: failed", "nictune: ready", "nictune: alive"
UNBOUND, STILL_ROOT, FORBIDDEN = "nictune: unbound", "nictune: still root", "nictune: forbidden"

_PERL = '($u, $g) = splice @ARGV, 0, 2; $) = "$g $g"; POSIX::setgid($g); POSIX::setuid($u); exec @ARGV'
# Each takes a line of sh as its last word.
_WAYS = {
    "login": "/bin/sh -c",
    "setpriv": "setpriv --reuid=$uid --regid=$gid --clear-groups --no-new-privs /bin/sh -c",
    "chroot": "chroot --userspec=$uid:$gid --groups=$gid / /bin/sh -c",
    "perl": f"perl -MPOSIX -e {shlex.quote(_PERL)} $uid $gid /bin/sh -c",
    "daemon": "start-stop-daemon -S -p /nonexistent -c $uid:$gid -x /bin/sh -- -c",
    "busybox": "su -s /bin/sh nobody -c",
    "aix": "su nobody -c",
}


def _require(program: str) -> str:
    return f"command -v {program} >/dev/null || {{ echo '{MISSING}'; exit; }}"


def labelled(port: int, command: str) -> str:
    """Start a command whose lines begin with its port. FAILED follows them if it ever ends."""
    return f"""
        {{ {command} 2>&1 & echo $! >> pids; echo $! >> ours; wait $!; echo '{FAILED}'; }} |
            while read -r line; do printf '%s\\n' "{port}|$line"; done &"""


def unlabelled(line: str) -> tuple[int | None, str]:
    port, bar, rest = line.partition("|")
    return (int(port), rest) if bar and port.isdecimal() and len(port) <= 5 else (None, line)


def binding(host: Host, node: int) -> str:
    """The lines set `$bind` to the words that run a command on the node."""
    cpus = format_list(cpu.id for cpu in host.topology.on_node(node))
    return f"""
        if numactl --cpunodebind={node} --preferred={node} true 2>/dev/null
        then bind='numactl --cpunodebind={node} --preferred={node}'
        elif taskset -c {cpus} true 2>/dev/null; then bind='taskset -c {cpus}'
        elif execrset -c {cpus} -e true 2>/dev/null; then bind='execrset -c {cpus} -e'
        else echo '{UNBOUND}'; exit; fi"""


def _leave_root(program: str) -> str:
    """A server must not run as root: netserver sends any file that a client names.

    The way out of root must keep the process itself. A way that forks, as util-linux's su and runuser do,
    can put the server beyond the reach of the lease.
    """
    cases = " ".join(f'{name}) exec $bind {words} "$1" ;;' for name, words in _WAYS.items())
    # The stream's folder and root's own TMPDIR are private, and iperf3 needs a temporary file.
    return f"""
        uid=$(id -u nobody 2>/dev/null) && gid=$(id -g nobody) || {{ uid=65534; gid=65534; }}
        bind=; server=$(command -v {program}); export server
        unprivileged() {{ cd /; unset TMPDIR TEMP TMP; case $way in {cases} esac; }}
        for way in {" ".join(_WAYS)} none; do
            [ $way = none ] && {{ echo '{STILL_ROOT}'; exit; }}
            unprivileged 'echo $$ $(id -u) $([ -x "$server" ] && echo allowed)' > who 2>/dev/null &
            wait $!
            read -r pid user allowed < who && [ "$pid" = $! ] && [ "$user" -ne 0 ] 2>/dev/null && break
        done
        [ "$allowed" ] || {{ echo '{FORBIDDEN}'; exit; }}"""


def unprivileged(arguments: list[str]) -> str:
    """The command execs the program that `servers` was given, behind any words in `$bind`."""
    line = f'exec "$server" {shlex.join(arguments)}'
    return f"unprivileged {shlex.quote(line)}"


def servers(program: str, starts: Iterable[str]) -> str:
    return "\n".join([_require(program), _leave_root(program), *starts, f"echo '{READY}'; wait"])


def probe(program: str, commands: Iterable[Sequence[str]], version: str = "") -> str:
    """Each command proves a path. It is retried, as its server may still be starting."""
    tries = (
        f"""
        echo 'path {number}'
        for try in 1 2 3 4 5 last; do
            [ $try = last ] && {{ cat said; echo '{FAILED}'; exit; }}
            {shlex.join(command)} > said 2>&1 && break
            sleep 1
        done
        cat said"""
        for number, command in enumerate(commands)
    )
    return "\n".join([_require(program), version, *tries, f"echo '{READY}'"])


def copies(count: int, command: str) -> str:
    """`$n` numbers them from 0. They share one output, where a pipe keeps their short lines apart."""
    return f"""
        n=0
        while [ $n -lt {count} ]; do
            {command} & echo $! >> pids; echo $! >> ours
            n=$((n + 1))
        done"""


def client(starts: Iterable[str]) -> str:
    """All of a client's streams share one channel: sshd allows only ten."""
    watch = f"""
        echo '{READY}'
        while :; do
            {usage.SCRIPT}
            n=0
            while read -r pid; do kill -0 $pid 2>/dev/null && n=$((n + 1)); done < ours
            echo "{ALIVE} $n"
        done"""
    return "\n".join([*starts, watch])
