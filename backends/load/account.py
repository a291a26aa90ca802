"""Lines of sh that keep a server from running as root: netserver sends any file that a client names."""

import shlex

STILL_ROOT, FORBIDDEN = "nictune: still root", "nictune: forbidden"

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


def prepare(program: str) -> str:
    """Find a way to leave root that keeps the process itself.

    A way that forks, as util-linux's su and runuser do, can put the server beyond the reach of the lease.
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


def server(arguments: list[str]) -> str:
    """The command execs the prepared program, behind any words in `$bind`."""
    line = f'exec "$server" {shlex.join(arguments)}'
    return f"unprivileged {shlex.quote(line)}"
