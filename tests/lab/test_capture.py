"""A capture of the guest, against the guest."""

import json
import re

import pytest

from tests.backends.capture.building import without_counts
from tests.lab.cli import nictune

pytestmark = pytest.mark.lab


def shown(target):
    return json.loads(nictune("show", "--json", target=str(target)).stdout)


def counts(host):
    return [
        count for nic in host["nics"] for queue in nic["queues"] for count in queue["interrupts"].values()
    ]


def test_a_capture_opens_as_the_host_does(guest, stacked, tmp_path):
    before = shown("guest")
    nictune("capture", "-o", tmp_path / "kept")
    kept, after = shown(tmp_path / "kept"), shown("guest")
    assert guest.dump() == stacked
    assert all(a <= b <= c for a, b, c in zip(counts(before), counts(kept), counts(after), strict=True))
    assert without_counts(kept) == without_counts(after)
    spread = ("plan", "--preset", "spread", "--nic", "eth2")
    pins = nictune(*spread, target=str(tmp_path / "kept")).stdout
    assert pins == nictune(*spread).stdout and pins.count("smp_affinity_list") == 8


def test_a_masked_capture_holds_none_of_the_guests_addresses(guest, stacked, tmp_path):
    nictune("capture", "--mask", "-o", tmp_path / "kept")
    secrets = guest.sh(
        "cat /sys/class/net/eth*/address /etc/machine-id /proc/sys/kernel/random/boot_id"
    ).split()
    secrets += re.findall(r"inet (198\S+)/", guest.sh("ip -o addr"))
    everything = "".join(path.read_text() for path in (tmp_path / "kept").rglob("*") if path.is_file())
    assert len(secrets) > 10 and not [secret for secret in secrets if secret in everything]
    assert shown(tmp_path / "kept")["settings"] == shown("guest")["settings"]


def test_the_vectors_names_alone_give_the_queues_that_sysfs_gives(guest, tmp_path):
    def queues(host):
        return {
            nic["bus"]: [(q["name"], q["irq"]) for q in nic["queues"]]
            for nic in host["nics"]
            if nic["queues"]
        }

    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/interrupts").write_text(guest.sh("cat /proc/interrupts"))
    assert queues(shown(tmp_path)) == queues(shown("guest"))
