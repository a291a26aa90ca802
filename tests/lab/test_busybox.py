"""A real kernel under BusyBox's userland. Logins by eth0 and eth2 find no other program, and no systemd."""

import base64
import shlex
import shutil
from pathlib import Path

import pytest

from tests.lab.cli import apply, nictune, sets, show, started, undo, wait_for_step
from tests.lab.hosts import changed, set_cable, wait_for
from tests.lab.test_safety import timers, wait_for_fewer_channels

pytestmark = pytest.mark.lab

FOLDER = "/var/tmp/busybox"
ENTER = f"""#!{FOLDER}/busybox sh
for folder in /usr/bin /usr/sbin; do mount -n --bind {FOLDER} $folder; done
mount -n -t tmpfs none /run/systemd
exec /bin/sh "$@"
"""
# bash reads this before any command that sshd hands it.
LOGIN = f"""case $SSH_CONNECTION in *' 198.18.'[02].2' '*)
    exec unshare --mount {FOLDER}/enter -c "$BASH_EXECUTION_STRING" ;;
esac"""


@pytest.fixture
def busybox(guest):
    program = base64.encodebytes(Path(shutil.which("busybox")).read_bytes()).decode()
    guest.afterwards(f"rm -rf {FOLDER} /root/.bashrc; mv /root/.bashrc.kept /root/.bashrc")
    guest.sh(f"""
        mkdir {FOLDER}; cd {FOLDER}
        echo '{program}' | base64 -d > busybox; printf %s {shlex.quote(ENTER)} > enter; chmod +x busybox enter
        ./busybox --install -s .
        mv /root/.bashrc /root/.bashrc.kept || :; echo {shlex.quote(LOGIN)} > /root/.bashrc""")
    return guest


def test_looking_changing_and_undoing_with_nothing_but_busybox(busybox, untouched):
    pid = busybox.sh("cp /usr/bin/sleep /var/tmp/sleeper; /var/tmp/sleeper 600 >/dev/null 2>&1 & echo $!")
    busybox.afterwards(f"kill {pid}; rm /var/tmp/sleeper")
    host, with_gnu = show(), show(target="guest-oob")
    for described in (host, with_gnu):
        described["nics"] = [
            (nic["name"], nic["driver"], nic["node"], [(q["irq"], q["cpus"]) for q in nic["queues"]])
            for nic in described["nics"]
        ]
    assert (host["cpus"], host["nics"]) == (with_gnu["cpus"], with_gnu["nics"])
    assert "eth2/ring/rx" in with_gnu["settings"].keys() - host["settings"].keys()

    tuning = [
        "eth2/q1/cpus=5",
        "eth2/rx0/rps=6-7",
        "eth3/mtu=1400",
        "sysctl/net.ipv4.tcp_rmem=4096 9000 90000",
    ]
    apply(*tuning, "process/sleeper/cpus=2-3")
    tuned = busybox.dump()
    assert {name: now for name, (_, now) in changed(untouched, tuned).items()} == {
        "irq eth2-TxRx-1": "5",
        "/sys/class/net/eth2/queues/rx-0/rps_cpus": "c0",
        "/sys/class/net/eth3/mtu": "1400",
        "/proc/sys/net/ipv4/tcp_rmem": "4096\t9000\t90000",
    }
    assert busybox.sh(f"taskset -cp {pid}").endswith(": 2,3")
    script = nictune("export", "--format", "script").stdout
    undo()
    assert changed(untouched, busybox.dump()) == {}
    assert busybox.sh(f"taskset -cp {pid}").endswith(": 0-7")

    assert "failed" not in busybox.sh(f"unshare --mount {FOLDER}/enter -c {shlex.quote(script)} 2>&1")
    assert changed(tuned, busybox.dump()) == {}
    assert busybox.sh(f"taskset -cp {pid}").endswith(": 2,3")


def test_the_rollback_timer_needs_only_busybox(busybox, untouched):
    busybox.sh(f"cp $(command -v ethtool) {FOLDER}")
    changes = sets("eth2/channels/combined=5", "eth2/q0/cpus=3")
    with started("apply", *changes, "--yes", "--revert-after", 10, target="guest-igb") as process:
        wait_for_step(process, 1)
        wait_for_fewer_channels(busybox)
        set_cable("igb", "down")
        try:
            (timer, *_) = timers(busybox)
            assert busybox.sh(f"readlink /proc/{timer}/exe").endswith("busybox")
            wait_for(lambda: not timers(busybox), "the timer to end", pause=1)
            assert changed(untouched, busybox.dump()).keys() == {"leftovers"}
        finally:
            set_cable("igb", "up")
        said, _ = process.communicate(timeout=120)
    assert "the timer on the host restored the old values" in said
