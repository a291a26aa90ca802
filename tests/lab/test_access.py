"""Who may write, where a password goes, and what the guest's shells really receive."""

import re
import shlex

import pytest

from nictune.backends.transports.reader import program
from tests.lab.cli import apply, commands, nictune, sets, show
from tests.lab.hosts import PASSWORD, changed, wait_for

pytestmark = pytest.mark.lab

PIN = "eth2/q0/cpus=2"
TRACING = "/sys/kernel/tracing"


@pytest.fixture
def executed(guest):
    """Gives the kernel's trace of every program started since: its arguments, then its environment."""
    words = " ".join(f"w{n}=+0(+{8 * n}($argv)):ustring" for n in range(32))
    guest.afterwards(f"cd {TRACING}; echo 0 > events/lab/enable; : > dynamic_events; : > trace")
    guest.sh(f"""cd {TRACING}
        echo 'e:lab/exec syscalls.sys_enter_execve {words}' > dynamic_events; echo 1 > events/lab/enable""")
    return lambda: guest.sh(f"echo 0 > {TRACING}/events/lab/enable; cat {TRACING}/trace")


@pytest.fixture
def logged(guest):
    """Gives what the guest's journal has gained."""
    cursor = guest.sh("journalctl -q -n 0 --show-cursor").rpartition(" ")[2]
    return lambda: guest.sh(f"journalctl --sync; journalctl -q --all -o cat --after-cursor '{cursor}'")


def test_a_password_is_tried_once_and_is_left_nowhere(guest, untouched, executed, logged, tmp_path):
    wrong = "not-the-secret-3Zk"
    runs = [apply(PIN, target="sudoer@guest", stdin=f"{wrong}\n" * 3, status=1)]
    assert runs[0].stderr == "nictune: sudo rejected the password. Nothing was changed.\n"
    wait_for(lambda: "incorrect password" in logged(), "sudo's report")
    assert re.findall(r"(\d+) incorrect password attempt", logged()) == ["1"]
    assert changed(untouched, guest.dump()) == {}

    # This sysctl arms the timer, which writes files on the guest.
    runs += [apply(PIN, "sysctl/net.ipv4.tcp_fin_timeout=17", target="sudoer@guest", stdin=f"{PASSWORD}\n")]
    assert guest.pins()["eth2-TxRx-0"] == "2"

    trace, files = executed(), [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert 'w0="sudo" w1="-k" w2="-S"' in trace and any("smp_affinity_list" in text for text in files)
    for secret in (wrong, PASSWORD):
        for text in (trace, logged(), *files, *(run.stdout + run.stderr for run in runs)):
            assert secret not in text
        assert (
            guest.sh(f"grep -rlsF -D skip {secret} /run /tmp /var/tmp /var/log /home /root", check=False)
            == ""
        )


def test_a_user_without_sudo_sees_everything_and_gets_one_refusal(guest, untouched):
    assert show(target="viewer@guest")["settings"] == show()["settings"]
    (refusal,) = apply(PIN, target="viewer@guest", stdin=f"{PASSWORD}\n", status=1).stderr.splitlines()
    assert refusal.startswith("nictune: Cannot write: viewer is not in the sudoers file.")
    assert changed(untouched, guest.dump()) == {}


def test_read_only_refuses_even_root(guest, untouched):
    (refusal,) = apply(PIN, options=["--read-only"], status=1).stderr.splitlines()
    assert "read-only" in refusal
    assert changed(untouched, guest.dump()) == {}


# What a shell may be sent beside the previewed commands: queries, and the framing around each line.
HARMLESS = re.compile(
    r"""} </dev/null 2>&1; printf '\\n%s%s %s\\n' \w+ \w+ \$\?
    |LC_ALL=C; PATH=\S+; export LC_ALL PATH
    |if \[ -x /bin/echo \]; then echo\(\) { /bin/echo "\$@"; }; fi
    |:|uname -s|echo \$\$ \$PPID|id -un?|command -v sudo|printf %s "\$SSH_CONNECTION"|pidof irqbalance
    |set -- [^;>]*; grep -s '' /dev/null "\$@" 2>/dev/null \|\| \[ \$\? -lt 126 \] \|\|
    \ printf '%s\\0' "\$@" \| xargs -0 grep -s '' /dev/null; set --
    |for f in [^;>]*; do (\[ -e "\$f" \]|cd -P "\$f" 2>/dev/null) && printf [^;>]*; done(; cd /)?
    |ethtool( -[lgkcaxS])? \w+|ethtool -n \w+ rx-flow-hash udp[46]
    |ethtool --per-queue \w+ --show-coalesce|ethtool --show-priv-flags \w+
    |(nmcli|udevadm) --version|tc -s qdisc show
    |sh -c 'ls -i /proc/self/net/snmp /proc/\[0-9\]\*/net/snmp; exit 0'
    |sh -c 'for f in \$\(grep -sl \^napi/ [^;>]*\); do set -- [^;>]*; done; \[ [^;>]* \|\| grep -s [^;>]*; :'
    |find /proc/irq -name smp_affinity_list -perm 444
    |ip -o addr show|ip -d -o link show|ip -o route get [\d.]+ from [\d.]+
    |sh -c 'for pid in \$\(pidof irqbalance\); do \[ [^;>]* \] \|\| exit; done; irqbalance --version'
    |cat /run/nictune/changes.json
    |if \[ -e /run/nictune/lock\.\w+ \]; then
    |else printf 'not run: [a-z ]+'; false; fi
    |perl -MIO::Socket::UNIX -e '[^']*' setup""".replace("\n    ", "")
)
# The lock, its heartbeat and the record of changes: each is written in nictune's own folder.
BOOKKEEPING = re.compile(
    r"""\{ \(\n +umask 022; mkdir -p /run/nictune && cd /run/nictune .*?done; : \)\n
    |\( printf '%10s %12s\\n' \$\$ "\$\(date \+%s\)" +1<> /run/nictune/lock\.\w+ \)\n
    |\(\n +umask 022; rm -f (/run/nictune/\.changes\.json)\n
    \ +printf %s '\{"version".*?' > \1 &&.*?exit 1; \} \)\n
    |\{ rm -f /run/nictune/lock\.\w+; rmdir /run/nictune\n""".replace("\n    ", ""),
    re.DOTALL,
)
# The resident reader is a fixed program. It is sent paths, NICs, and netlink's requests to get the qdiscs
# (0x26), a family (0x10, command 3) and the queues' counts (command 12).
PROBE = r"-?([FPL]@?/[\w./*-]+|[SI]\w+|N0 \w{8}2600\w+|N16 \w{8}1000\w{20}03\w+|N16 \w{32}0c\w+)"
READER = re.compile(
    rf"^exec perl -e {re.escape(shlex.quote(program()))} \w+ \d+\n({PROBE}\n|\n)*", re.MULTILINE
)


@pytest.mark.brief
def test_the_guest_receives_the_previewed_commands_and_no_other_change(guest):
    changes = sets(
        "eth2/channels/combined=5",
        "eth2/offload/gro=off",
        "sysctl/net.ipv4.tcp_rmem=4096 262144 8388608",
        "eth1/rx0/cpus=7",
        "eth2/q4/cpus=1",
        "eth2/rx1/rps=6",
    )
    preview = nictune("plan", *changes).stdout
    # Root's login shell copies all that arrives on eth0 before any shell of nictune's reads it.
    tap = """[[ $SSH_CONNECTION = *198.18.0.2* ]] && exec < <(exec tee /run/received.$$)"""
    guest.afterwards("sed -i 1d /root/.bashrc; rm -f /run/received.*")
    guest.sh(f"sed -i '1i {tap}' /root/.bashrc")
    assert nictune("apply", *changes, stdin="y\n").stdout.startswith(preview)
    sent = BOOKKEEPING.sub("", READER.sub("", guest.sh("cat /run/received.*") + "\n"))
    received = [line.removeprefix("{ ") for line in sent.splitlines()]
    irq = str(guest.irq("eth2-TxRx-4"))
    previewed = [line.replace("$(irq_of eth2 q4)", irq) for line in commands(preview)]
    assert len(previewed) == 7
    assert [line for line in received if not HARMLESS.fullmatch(line)] == previewed
