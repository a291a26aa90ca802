"""A script only ever runs with /proc and /sys moved to a temporary folder and its commands replaced."""

import re
import subprocess

from nictune.backends.linux.balancer import VERSION

# Those that change something print their arguments. ethtool then shows the new value last.
STAND_INS = r"""
PATH=$PWD/bin:$PATH
for name in ip tc sysctl service python3 taskset; do eval "$name() { printf '%s\n' $name \"\$@\"; }"; done
sleep() { :; }
pidof() { cat pids 2>/dev/null; }
systemctl() {
    printf '%s\n' systemctl "$@"
    if [ "$1" = start ]; then echo 700 > pids; else rm -f pids; : > banned; fi
}
perl() {
    for message; do :; done
    printf '%s\n' "$message" >> messages
    [ -e pids ] || return
    case $message in
    setup) echo SLEEP 10 $(for each in $(cat banned); do echo IRQ $each LOAD 0; done) BANNED 0 ;;
    *) printf '%s\n' "$message" | cut -c 19-500 | tr -d .NOE > banned ;;
    esac
}
ethtool() {
    shown=shown/$2$(printf '%s' "$1" | tr A-Z a-z)
    case $1 in -[a-z]) cat "$shown"; return ;; esac
    printf '%s\n' ethtool "$@"
    shift 2
    while [ "$#" -gt 1 ]; do
        printf '%s: %s\n' "$1" "${instead:-$2}" >> "$shown"
        shift 2
    done
    return "${ethtool_status:-0}"
}
"""


def sh(script, *options, cwd=None, shell=("/bin/sh",)):
    done = subprocess.run([*shell, *options], input=script.encode(), capture_output=True, cwd=cwd)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def lay_out(canned, root):
    for link, target in canned.links.items():
        (root / target[1:]).mkdir(parents=True, exist_ok=True)
        (root / link[1:]).parent.mkdir(parents=True, exist_ok=True)
        if not (root / link[1:]).is_symlink():  # the ports of one function share its driver
            (root / link[1:]).symlink_to(root / target[1:])
    shown = {
        f"/shown/{argv[2]}{argv[1]}": text + "\n"
        for argv, text in canned.outputs.items()
        if argv[0] == "ethtool" and len(argv) > 2
    }
    daemon = {
        "/pids": canned.outputs.get(("pidof", "irqbalance")),
        "/banned": " ".join(re.findall(r"IRQ (\d+)", canned.outputs.get("setup", ""))) + "\n",
        "/bin/irqbalance": f"#!/bin/sh\necho '{canned.outputs.get(VERSION.argv)}'; exit 1",
        "/proc/700/comm": "irqbalance",
    }
    for path, text in (canned.files | shown | daemon).items():
        if text:
            (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (root / path[1:]).write_text(text)
    (root / "bin/irqbalance").chmod(0o755)
    (root / "proc/700/exe").symlink_to(root / "bin/irqbalance")
    for irq, action in canned.irqs.items():
        for handler in action.split(", "):
            (root / f"proc/irq/{irq}" / handler).mkdir(parents=True)


def run_in(root, script, shell=("/bin/sh",)):
    return sh(STAND_INS + re.sub(r"/(sys|proc|etc|run)/", r"./\1/", script), cwd=root, shell=shell)


def run_against(canned, script, root, shell=("/bin/sh",)):
    lay_out(canned, root)
    return run_in(root, script, shell)


def pins(root):
    found = {int(file.parent.name): file.read_text().strip() for file in root.glob("proc/irq/*/smp_*")}
    return {irq: cpus for irq, cpus in found.items() if cpus != "0"}
