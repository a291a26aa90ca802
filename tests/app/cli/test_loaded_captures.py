"""`advise` on sosreports of hosts whose CPUs have been loaded since boot."""

import json

import pytest

from tests.support.captures import as_folder

ETHTOOL = "sos_commands/networking/ethtool_{}_eth0"


@pytest.fixture
def sosreport(tmp_path):
    def make(packets, softirq, most=None, missed=0, more=None):
        """There are six CPUs, and queue N is on CPU N+1. `softirq` is in percent, by CPU."""
        rings, cpus = range(len(packets)), range(6)
        rows = [
            f"{30 + n}: {' '.join(str(packets[n] // 9 * (cpu == n + 1)) for cpu in cpus)}"
            f"  PCI-MSI {524288 + n}-edge  eth0-TxRx-{n}"
            for n in rings
        ]
        times = [(cpu, softirq.get(cpu, 1) * 100_000) for cpu in cpus]
        counts = [f"rx_missed_errors: {missed}", *(f"rx_queue_{n}_packets: {packets[n]}" for n in rings)]
        limits = "Pre-set maximums:\n{0}: {1}\nCurrent hardware settings:\n{0}: {2}".format
        files = {
            "proc/interrupts": "\n".join([" ".join(f"CPU{cpu}" for cpu in cpus), *rows]),
            "proc/stat": "\n".join(f"cpu{cpu} 0 0 0 {10_000_000 - t} 0 0 {t} 0" for cpu, t in times),
            "proc/net/dev": f"Inter-|\n face |\neth0: 0 {sum(packets)}" + " 0" * 14,
            ETHTOOL.format("-i"): "driver: igb\nbus-info: 0000:01:00.0",
            ETHTOOL.format("-S"): "\n     ".join(["NIC statistics:", *counts]),
            ETHTOOL.format("-l"): limits("Combined", most or len(packets), len(packets)),
            ETHTOOL.format("-g"): limits("RX", 4096, 256),
        }
        files |= {f"proc/irq/{30 + n}/smp_affinity_list": str(n + 1) for n in rings}
        files |= {f"sys/class/net/eth0/queues/rx-{n}/rps_cpus": "00" for n in rings}
        return str(as_folder(tmp_path / "report", files | (more or {})))

    return make


def findings(nictune, *arguments):
    return {each["rule"]: each for each in json.loads(nictune("advise --json", *arguments).out)["findings"]}


def status(name, cpus, parent=1):
    return f"Name:\t{name}\nPPid:\t{parent}\nCpus_allowed_list:\t{cpus}"


def test_one_queue_on_a_loaded_cpu_gets_more_channels(nictune, sosreport):
    (finding,) = findings(nictune, sosreport([700_000_000], {1: 85}, most=4)).values()
    assert (finding["rule"], finding["severity"]) == ("few-queues", "warning")
    assert finding["fix"]["eth0/channels/combined"] == "4"
    assert "85% in softirq since boot" in finding["evidence"]


def test_unknown_hash_fields_may_be_the_cause_and_a_full_cpu_gets_no_larger_ring(nictune, sosreport):
    found = findings(nictune, sosreport([300, 700_000_000, 500], {2: 91}, missed=50_000_000))
    assert list(found) == ["hot-queue", "ring-drops"] and found["ring-drops"]["fix"] == {}
    assert "hash fields are not in the capture, and may be the cause" in found["hot-queue"]["evidence"]
    assert "Which processes run on CPU 2 is unknown" in found["hot-queue"]["evidence"]


def test_a_queue_at_zero_under_an_even_table_gets_rps(nictune, sosreport):
    table = {ETHTOOL.format("-x"): "RX flow hash indirection table for eth0 with 2 RX ring(s):\n 0: 0 1 0 1"}
    (finding,) = findings(nictune, sosreport([700_000_000, 0], {1: 65}, more=table)).values()
    assert "The RSS table is even" in finding["evidence"] and "driver" in finding["evidence"]
    assert finding["fix"] == {"eth0/rx0/rps": "2-5"}


def test_the_processes_that_are_bound_to_a_loaded_cpu_are_named(nictune, sosreport):
    processes = {"proc/1/status": status("init", "0-5"), "proc/19/status": status("ksoftirqd/1", "1", 2)}
    target = sosreport(
        [700_000_000], {1: 85}, most=4, more=processes | {"proc/812/status": status("kv", "1-2")}
    )
    assert findings(nictune, target)["few-queues"]["evidence"].endswith(". kv (pid 812) is bound to CPU 1.")


def test_a_named_process_is_read_from_the_capture_or_else_is_unknown(nictune, sosreport):
    target = sosreport([90_000_000] * 2, {1: 45, 2: 45}, more={"proc/812/status": status("kv", "1-3")})
    for name in ("kv", "812"):
        (finding,) = findings(nictune, target, "--process", name).values()
        assert finding["title"] == "eth0 q0 and q1 share CPUs 1-2 with kv"
    for name in ("web", "813"):
        assert "is unknown" in nictune("advise --process", name, target, status=2).err
