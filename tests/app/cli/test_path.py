"""`nictune path` and `advise --fail-on`, on demos and on sosreports of the kinds that people publish."""

import json
from pathlib import PurePosixPath

import pytest

from tests.support.captures import SMALL, as_folder
from tests.support.corpus import CORPUS, needs_corpus
from tests.support.path_host import PathHost, counters, socket_row

SOS = "sos_commands/networking"
TRAFFIC = "eth0.rx=1e7 eth0.tx=1e7"


@pytest.fixture
def sosreport(tmp_path):
    def write(totals, driver="igb", devices=(), more=()):
        host = PathHost(driver, devices)
        host.counts.update(counters(f"{TRAFFIC} {totals}"))
        host.write(1000)
        kept = ("/proc/net/", "/proc/sys/net/", "/proc/stat")
        files = SMALL | {path[1:]: text for path, text in host.files.items() if path.startswith(kept)}
        files |= {
            "sys/class/net/eth0/operstate": "up",
            "sys/class/net/eth0/device": PurePosixPath("../../../devices/0000:03:00.0"),
            "sys/devices/0000:03:00.0/numa_node": "0",
            f"{SOS}/ethtool_-i_eth0": f"driver: {driver}\nbus-info: 0000:03:00.0",
            f"{SOS}/ethtool_-S_eth0": host.outputs["ethtool", "-S", "eth0"],
        }
        for name, kind in dict(devices).items():
            files |= {f"sys/class/net/{name}/uevent": f"DEVTYPE={kind}"}
            files |= {f"sys/class/net/{name}/tx_queue_len": "500"}
        return as_folder(tmp_path / "sos", files | dict(more))

    return write


def findings(nictune, target):
    return json.loads(nictune("advise --json", target).out)["findings"]


def losses(nictune, target):
    rows = json.loads(nictune("path --json", target).out)["stages"]
    return {
        (row["stage"], row["subject"]): row["count"] for row in rows if row["kind"] == "loss" and row["count"]
    }


def test_the_json_of_a_live_host_counts_the_window_and_tells_zero_from_unknown(nictune):
    shown = json.loads(nictune("path demo:sockets --seconds 2 --json").out)
    rows = {row["stage"]: row for row in shown["stages"]}
    assert shown["seconds"] == 2 and "firewall" in shown["unchecked"] and "firewall" not in rows
    assert (rows["udp-buffer"]["subject"], rows["udp-buffer"]["kind"]) == (None, "loss")
    assert rows["udp-buffer"]["count"] == pytest.approx(
        2 * 400_000 * 0.064 * (1 - 212_992 / 400_000), rel=0.02
    )
    assert [(o["port"], o["process"]) for o in rows["udp-buffer"]["owners"]] == [(8125, "statsd")]
    assert rows["qdisc"]["count"] == 0


def test_an_all_clear_states_its_scope(nictune, sosreport):
    first = nictune("path", sosreport("")).out.splitlines()[0]
    assert (
        "no loss was counted (14 stages checked since boot; not port, ring, xdp, firewall or qdisc)" in first
    )
    assert json.loads(nictune("path --json", "./sos").out)["seconds"] is None


@pytest.mark.parametrize(
    ("lost", "statuses"), [(0, [0, 0, 0]), (500, [0, 0, 3]), (50_000, [0, 3, 3]), (None, [3, 3, 3])]
)
def test_fail_on_exits_with_3_from_that_severity_up(nictune, sosreport, lost, statuses):
    target = "demo:sockets" if lost is None else sosreport(f"Udp.InDatagrams=1e6 Udp.RcvbufErrors={lost}")
    for severity, status in zip(("critical", "warning", "note"), statuses, strict=True):
        assert nictune(f"advise --fail-on {severity}", target, status=status).out


@pytest.mark.parametrize(("days", "severity"), [(10, "warning"), (1000, "note")])
def test_a_sosreports_uptime_is_taken_from_a_cpus_times(nictune, sosreport, days, severity):
    stat = {"proc/stat": "\n".join(f"cpu{cpu} 9 0 9 {days * 8_640_000} 0 0 9 0" for cpu in (0, 1))}
    (finding,) = findings(nictune, sosreport("Udp.InDatagrams=1e6 Udp.RcvbufErrors=2e4", more=stat))
    assert finding["severity"] == severity


_LISTENER = "Netid State Recv-Q Send-Q Local Peer\ntcp " + socket_row(
    "LISTEN", 51, 50, 9000, "java", drops=7000
)
_TUNNEL = {f"{SOS}/ethtool_-k_vx0": "Features for vx0:\ntx-checksumming: on\n\ttx-checksum-ip-generic: on"}
_SLOT = "pci 0000:03:00.0: 8.000 Gb/s available PCIe bandwidth, limited by 2.5 GT/s x4 link at 0000:00:02.0 "
_NARROW = {
    "sos_commands/kernel/dmesg": f"[ 1.0] {_SLOT}(capable of 32.000 Gb/s with 5 GT/s x8 link)",
    "sys/class/net/eth0/speed": "10000",
}


@pytest.mark.parametrize(
    ("report", "rule", "words", "fix"),
    [
        (["Udp.InDatagrams=9e6 Udp.RcvbufErrors=1e6"], "udp-buffer", "10%", "sysctl/net.core.rmem_default"),
        (["eth0:bw_out_allowance_exceeded=3e5", "ena"], "allowance", "300k packets queued or dropped", None),
        (["tap3.tx=9e5 tap3.tx_drop=1e5", "igb", {"tap3": "tun"}], "tx-drops", "10%", "tap3/txqueuelen"),
        (
            ["Udp.InCsumErrors=8000", "igb", {"vx0": "vxlan"}, _TUNNEL],
            *("bad-checksums", "8.00k", "vx0/offload/tx-checksum-ip-generic"),
        ),
        (["Tcp.ActiveOpens=5e5 TcpExt.TCPSynRetrans=1e5"], "syn-retransmits", "100k SYNs", None),
        (
            ["TcpExt.ListenOverflows=7000", "igb", {}, {f"{SOS}/ss_-peaonmi": _LISTENER}],
            *("listen-queue", ":9000 java (pid 912), backlog 50", None),
        ),
        (["", "ixgbe", {}, _NARROW], "pcie", "x4", None),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_sosreport_of_each_kind(nictune, sosreport, report, rule, words, fix):
    (finding,) = findings(nictune, sosreport(*report))
    assert (finding["rule"], next(iter(finding["fix"]), None)) == (rule, fix) and words in finding["evidence"]


@needs_corpus
@pytest.mark.parametrize(
    ("case", "rule", "lost", "words", "fix"),
    [
        ("udp_socket_buffer", "udp-buffer", {("udp-buffer", None): 20e6}, "5%", "rmem_default rmem_max"),
        ("ena_allowance", "allowance", {("cloud", "eth0"): 11.1e6}, "9.00M", ""),
        ("tap_queue_too_short", "tx-drops", {("tx-ring", "tap0"): 6e6}, "7%", "tap0/txqueuelen"),
        (
            "vxlan_bad_checksum",
            "bad-checksums",
            {("checksum", None): 3e5},
            "flannel.1",
            "tx-checksum-ip-generic",
        ),
        ("ipvs_port_reuse", "syn-retransmits", {}, "2.40M", ""),
        ("accept_queue_full", "listen-queue", {("listen", None): 4e4}, "backlog 128", ""),
        ("ixgbe_narrow_slot", "pcie", {}, "x4", ""),
    ],
)
def test_the_published_cases(nictune, case, rule, lost, words, fix):
    target = CORPUS.parent / "cases" / f"{case}.tar.gz"
    (finding,) = findings(nictune, target)
    assert finding["rule"] == rule and words in finding["evidence"]
    assert finding["severity"] == ("note" if rule == "syn-retransmits" else "warning")
    assert all(key.endswith(end) for key, end in zip(finding["fix"], fix.split(), strict=True))
    assert losses(nictune, target) == lost


@needs_corpus
@pytest.mark.parametrize("name", ["mlx5-80cpu", "ixgbe-i40e-igb-32cpu", "ice-i40e-tg3-112cpu"])
def test_the_healthy_hosts_raise_nothing_on_the_path(nictune, name):
    assert [each for each in findings(nictune, CORPUS / "hosts" / f"{name}.tar.xz") if each["stage"]] == []
