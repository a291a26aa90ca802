"""The lab's hosts over OpenSSH: a route that shares no code with nictune."""

import os
import re
import shlex
import socket
import subprocess
import time
from pathlib import Path

SSH_CONFIG = Path(os.environ.get("NICTUNE_LAB", "/run/nictune-lab")) / "ssh_config"
PASSWORD = "lab-secret-7Qx"

RELOAD_IGB = """
    modprobe -r igb; modprobe igb
    until [ "$(cat /sys/class/net/eth2/carrier)" = 1 ] && ip address show eth2 | grep -q 198.18.2.2; do
        sleep 0.2
    done 2>/dev/null"""

# Every line is `name:text`. An IRQ goes by its handler's name, as its number can change.
# While an IRQ moves, the kernel shows its old CPUs or none. Reading its hint waits for the move to end.
_PINS = r"""
    for handler in /proc/irq/*/*/; do
        while read -r cpus < "$handler../smp_affinity_list" && read -r hint < "$handler../affinity_hint" &&
            read -r again < "$handler../smp_affinity_list"
        do
            [ "$cpus" = "$again" ] || continue
            handler=${handler%/}; printf 'irq %s:%s\n' "${handler##*/}" "$cpus"; break
        done
    done"""
_FILES = """
    grep -s '' /sys/class/net/*/mtu /sys/class/net/*/flags /sys/class/net/*/bonding/xmit_hash_policy \
        /sys/class/net/*/queues/*/rps_* /sys/class/net/*/queues/*/xps_cpus \
        /sys/devices/system/cpu/online /proc/sys/net/core/* /proc/sys/net/ipv4/*"""
# Starting a program is what costs time under emulation, so ethtool is asked about all NICs at once.
_COMMANDS = r"""
    for query in -l -g -c -a -k; do ethtool $query '*' | sed "s/^.* for \(.*\):$/== ethtool $query \1/"; done
    for nic in eth2 eth3; do echo "== ethtool -x $nic"; ethtool -x $nic 2>&1; done
    for flow in udp4 udp6; do echo "== $flow eth2"; ethtool -n eth2 rx-flow-hash $flow 2>&1; done
    echo '== irqbalance'; pidof -q irqbalance && echo running || echo stopped
    echo '== leftovers'; ls -d /run/nictune?* /run/nictune/[!c]* /tmp/nictune* 2>/dev/null; true"""
# What the link partner agreed to, what the loaded modules offer, and the keys that each boot draws.
_NOT_SETTINGS = re.compile(r"(?m)^([RT]X negotiated|/proc/sys/net/\w+/(tcp_available_\w+|\w+_key)):.*\n")


def wait_for(condition, what, seconds=90, pause=0.2):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up after {seconds} s of waiting for {what}"
        time.sleep(pause)
    return value


def changed(before, after):
    """The entries of two dumps that differ, as pairs."""
    return {
        name: (before.get(name), after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    }


class Remote:
    def __init__(self, alias, sockets):
        self._ssh = ["ssh", "-F", str(SSH_CONFIG), "-o", f"ControlPath={sockets}/{alias}", alias]

    def sh(self, script, check=True, seconds=120):
        """What a script prints. With `check`, the first command that fails ends it and fails the test."""
        done = subprocess.run(
            [*self._ssh, "-o", "ControlMaster=auto", "-o", "ControlPersist=600", f"exec sh {'-e' * check}"],
            input=f"{{ {script}\n}} </dev/null",
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
        assert done.returncode == 0 or (not check and done.returncode != 255), f"{script}\n{done.stderr}"
        return done.stdout.strip()

    def close(self):
        subprocess.run([*self._ssh, "-O", "exit"], capture_output=True)


class Guest(Remote):
    """Reached by eth1, which no test cuts."""

    def __init__(self, sockets):
        super().__init__("guest-oob", sockets)
        self._cleanups = []

    def dump(self):
        """Every setting as raw text, by `irq HANDLER`, a path, or a query such as `ethtool -g eth2`."""
        raw = _NOT_SETTINGS.sub("", self.sh(f"{_PINS}\n{_FILES}\n{_COMMANDS}", check=False))
        lines, *sections = raw.split("\n== ")
        outputs = (section.partition("\n") for section in sections)
        return _named(lines) | {name: text.strip() for name, _, text in outputs}

    def pins(self, prefix=""):
        """The CPU list of each IRQ whose handler's name starts with `prefix`."""
        found = _named(self.sh(_PINS, check=False))
        return {name[4:]: cpus for name, cpus in found.items() if name.startswith(f"irq {prefix}")}

    def irq(self, handler):
        return int(self.sh(f"ls -d /proc/irq/*/{handler}").split("/")[3])

    def pin(self, handler, cpus):
        self.sh(f"echo {cpus} > /proc/irq/{self.irq(handler)}/smp_affinity_list")

    def write(self, path, text):
        """The file goes when the test ends."""
        self.afterwards(f"rm -f {path}")
        self.sh(f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} > {path}")

    def reboot(self):
        """It returns when every unit of the new boot has started."""
        boot_id = "cat /proc/sys/kernel/random/boot_id"
        old = self.sh(
            f"{boot_id}; sync; systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1 reboot"
        )
        self.close()
        ask = [*self._ssh, "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=10", boot_id]

        seen = len(_console())

        def is_back():
            nonlocal seen
            if "rcu_preempt detected stalls" in _console()[seen:]:  # an emulated boot can stall for good
                _reset_guest()
                seen = len(_console())
            return subprocess.run(ask, capture_output=True, text=True).stdout.strip() not in ("", old)

        wait_for(is_back, "the guest to boot", seconds=400, pause=2)
        self.sh("systemctl is-system-running --wait", check=False)
        wait_for(lambda: not self.sh("systemctl list-jobs --no-legend"), "the last units", pause=1)

    def afterwards(self, script):
        """Run a script when the test ends, however it ends. The last one given runs first."""
        self._cleanups.append(script)

    def clean_up(self):
        while self._cleanups:
            self.sh(self._cleanups.pop(), check=False)

    def restore(self, dump):
        """Pins, sysctls, queue files and all of igb come back by themselves; the rest takes `afterwards`."""
        self._cleanups.insert(0, "rm -f /run/nictune/changes.json")  # or the next test could undo this one's
        self.clean_up()
        differing = changed(dump, self.dump())
        if any(name.endswith(" eth2") for name in differing):
            self.sh(RELOAD_IGB)
            differing = changed(dump, self.dump())
        if differing:
            writes = (_write_back(name, old) for name, (old, _) in differing.items() if old is not None)
            self.sh("\n".join([*writes, ":"]), check=False)
            # An IRQ can read as its old CPUs at the instant at which it moves.
            differing = changed(dump, self.dump()) and changed(dump, self.dump())
        assert not differing, f"the guest could not be restored, so restart the lab: {differing}"


def _console():
    return (SSH_CONFIG.parent / "console.log").read_text(errors="replace")


def _reset_guest():
    qemu = (SSH_CONFIG.parent / "pids/qemu").read_text().split()[0]
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.connect(f"/proc/{qemu}/root/run/monitor")
        monitor.sendall(b"system_reset\n")
        monitor.shutdown(socket.SHUT_WR)
        monitor.makefile(errors="replace").read()


def _named(text):
    return dict(line.rsplit(":", 1) for line in text.split("\n") if ":" in line)


def _write_back(name, value):
    if name.startswith("irq "):
        return f"for h in /proc/irq/*/'{name[4:]}'; do echo {value} > \"$h/../smp_affinity_list\"; done"
    if name == "leftovers":
        return "rm -rf /run/nictune* /tmp/nictune*"
    return f"echo '{value}' > {name}" if name.startswith("/") else ""


def set_cable(tap, state):
    """Pull (`down`) or plug in (`up`) a NIC's cable on the lab's side. The guest keeps its carrier."""
    subprocess.run(["ip", "-netns", "nictune-lab", "link", "set", tap, state], check=True)
