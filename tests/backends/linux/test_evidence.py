"""What is gathered for a vendor."""

import os
import subprocess

from nictune.backends.linux.evidence import gather
from nictune.backends.linux.path.queries import driver_log
from nictune.backends.transports.base import Passive
from nictune.backends.transports.requests import NOT_FOUND, Answers, Reply
from nictune.core.change.command import Run
from nictune.core.host.host import Nic, NicKind
from tests.support.values import host_of

DEVICE = "/sys/bus/pci/devices/0000:3b:00.1"


class Answering(Passive):
    def __init__(self, files, replies):
        super().__init__(read_only=True)
        self._files, self._replies = files, replies

    async def ask(self, requests):
        def reply(run):
            known = (each for start, each in self._replies.items() if run.line.startswith(start))
            return next(known, Reply(NOT_FOUND, "not found"))

        return Answers(self._files, replies={run: reply(run) for run in requests if isinstance(run, Run)})


async def test_it_names_the_card_keeps_no_secret_and_says_what_it_could_not_read():
    files = {
        "/proc/cmdline": "netroot=iscsi:kim:hunter2@10.0.0.9::::disk iommu=pt isolcpus=2-3",
        "/sys/bus/pci/slots/7/address": "0000:3b:00",
        f"{DEVICE}/vendor": "0x8086",
        f"{DEVICE}/device": "0x1572",
        f"{DEVICE}/current_link_speed": "8.0 GT/s PCIe",
        f"{DEVICE}/current_link_width": "4",
    }
    replies = {
        "ethtool -i": Reply(0, "driver: i40e\nversion: 6.1\nfirmware-version: 8.50 0x8000b6c5\n"),
        "ethtool eth2": Reply(0, "Settings for eth2:\n\tSecureOn password: 01:02:03:04:05:06\n\tPort: FIBRE"),
        "ethtool": Reply(1, "netlink error: Operation not supported"),
        "sh": Reply(1, "dmesg: read kernel buffer failed: Operation not permitted"),
    }
    host = host_of(Nic("eth2", NicKind.PORT, "i40e", "0000:3b:00.1"))
    found = await gather(Answering(files, replies), host, ["eth2"])
    wanted = {"Firmware": "8.50 0x8000b6c5", "Slot": "7", "PCI ID": "8086:1572", "PCIe link": "8.0 GT/s x4"}
    assert wanted.items() <= found.cards["eth2"].items()
    assert found.system["Boot options for tuning"] == "iommu=pt isolcpus=2-3"
    assert "hunter2" not in repr(found) and "01:02" not in repr(found) and "FIBRE" in repr(found)
    assert found.log is None
    assert {
        "the kernel's messages (only root may read it)",
        "the transceiver of eth2 (the driver does not offer it)",
        "the PCI device of eth2 (lspci is not installed)",
    } <= set(found.unread)


def test_a_log_that_cannot_be_read_does_not_pass_for_an_empty_one(tmp_path):
    def asked(script):
        (dmesg := tmp_path / "dmesg").write_text(f"#!/bin/sh\n{script}")
        dmesg.chmod(0o755)
        path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        done = subprocess.run(driver_log(["eth2", "$(id)"]).argv, env=path, capture_output=True, text=True)
        return done.returncode, done.stdout

    assert asked("exit 1") == (1, "") and asked("echo eth20: up") == (0, "")
    assert asked("echo 'eth2: reset'; echo 'DROP IN=eth2 OUT= SRC=10.0.0.1'") == (0, "eth2: reset\n")
