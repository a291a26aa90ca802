"""A capture of the guest, against the guest."""

import json
import re

import pytest

from tests.lab.cli import nictune
from tests.support.captures import as_folder, without_counts

pytestmark = pytest.mark.lab


def shown(target):
    return json.loads(nictune("show", "--json", target=str(target)).stdout)


def counts(host):
    return [
        count for nic in host["nics"] for queue in nic["queues"] for count in queue["interrupts"].values()
    ]


def queues(host):
    return {n["bus"]: [(q["name"], q["irq"]) for q in n["queues"]] for n in host["nics"] if n["queues"]}


def test_a_capture_opens_as_the_host_does(guest, stacked, tmp_path):
    plain, masked = tmp_path / "plain", tmp_path / "masked"
    nictune("capture", "-o", plain)
    kept, live = shown(plain), shown("guest")
    assert guest.dump() == stacked
    assert any(counts(kept)) and all(a <= b for a, b in zip(counts(kept), counts(live), strict=True))
    assert without_counts(kept) == without_counts(live)
    pins = nictune("plan", "--preset", "spread", "--nic", "eth2", target=str(plain)).stdout
    assert pins.count("smp_affinity_list") == 8  # none is taken for kernel-managed

    nictune("capture", "--mask", "-o", masked, target=str(plain))
    secrets = guest.sh(
        "cat /sys/class/net/eth*/address /etc/machine-id /proc/sys/kernel/random/boot_id"
    ).split()
    secrets += re.findall(r"inet (198\S+)/", guest.sh("ip -o addr"))
    everything = "".join(path.read_text() for path in masked.rglob("*") if path.is_file())
    assert len(secrets) > 10 and not [secret for secret in secrets if secret in everything]
    assert shown(masked)["settings"] == live["settings"]

    # The vectors' names alone give the queues that sysfs gives.
    bare = as_folder(tmp_path / "bare", {"proc/interrupts": guest.sh("cat /proc/interrupts")})
    assert queues(shown(bare)) == queues(live)
