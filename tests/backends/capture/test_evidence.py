"""A sosreport's evidence is used wherever it lies."""

import subprocess
import time
from pathlib import Path

import pytest

from nictune.backends.capture.formats import open_capture
from nictune.backends.linux.path.queries import KERNEL_LOG, LISTENING, QDISCS, UDP, sockets
from nictune.backends.transports.requests import UNRECORDED, Read
from tests.support.captures import as_archive, as_folder, interrupts, net_dev, opened
from tests.support.linux_text import FEATURES
from tests.support.tools import need

SAID, LOG, LSPCI = "sos_commands/networking", "sos_commands/kernel/dmesg", "sos_commands/pci/lspci_-nnvv"
BUS = "0000:04:00.0"
HOST = {
    "proc/interrupts": interrupts("PCI-MSI 2097152-edge      eno1-TxRx-0"),
    "proc/net/dev": net_dev("eno1", "vx.7", "vnet3"),
    "proc/sys/kernel/hostname": "db01",
    f"{SAID}/ethtool_-i_eno1": f"driver: i40e\nbus-info: {BUS}",
    f"{SAID}/ethtool_eno1": "Speed: 40000Mb/s\nLink detected: yes",
    f"{SAID}/ethtool_-i_vx.7": "driver: vxlan",
    **{f"{SAID}/ethtool_-k_{name}": FEATURES for name in ("eno1", "vx.7", "vnet3")},
    f"{SAID}/ip_-s_-d_link": "5: vnet3: <UP> mtu 1500 qlen 500\n    link/ether\n    tun type tap",
}
SOCKETS = """\
Netid State  Recv-Q Send-Q Local Address:Port Peer Address:Port Process
u_str LISTEN 0      128    /home/ann/agent 7  * 0
udp   UNCONN 9000   0      10.1.2.3:514       0.0.0.0:* users:(("syslogd",pid=40,fd=3))
\t skmem:(r9000,rb9216,t0,tb212992,f0,w0,o0,bl0,d77)
tcp   LISTEN 6      5      [fd00::7]:443      [::]:*
tcp   ESTAB  0      0      10.1.2.3:22        10.4.5.6:50000"""
COMPLAINT = "[7.5] UDP: bad checksum. From 10.4.5.6:9 to 10.1.2.3:4789 ulen 20"
QDISC = "qdisc fq 0: dev eno1 root\n Sent 9 bytes 1 pkt (dropped 4, overlimits 0 requeues 0)"


async def answer(path, query):
    return (await open_capture(path).ask([query])).replies[query]


@pytest.mark.parametrize("build", [as_folder, as_archive])
@pytest.mark.parametrize(
    ("file", "text", "query", "result"),
    [
        (f"{SAID}/tc_-s_qdisc_show", QDISC, QDISCS, QDISC),
        (f"{SAID}/tc_-s_qdisc_show_dev_eno1", QDISC.replace("dev eno1 ", ""), QDISCS, QDISC),
        (f"{SAID}/tc_qdisc_show", QDISC, QDISCS, None),
        (f"{SAID}/ss_-peaonmi", SOCKETS, sockets(UDP, named=True), SOCKETS),
        (f"{SAID}/ss_-tulpn", SOCKETS, sockets(LISTENING), SOCKETS),
        (f"{SAID}/ss_-tlpn", SOCKETS, sockets(UDP), None),
        (f"{SAID}/ss_-peaonmi", "Cannot open netlink socket", sockets(UDP), None),
        (LOG, f"[0.0] Linux\n{COMPLAINT}\n[8.0] eno1: up", KERNEL_LOG, COMPLAINT),
        (f"{LOG}_-T", COMPLAINT, KERNEL_LOG, COMPLAINT),
        ("var/log/dmesg", "[0.0] Linux", KERNEL_LOG, ""),
        (LOG, "dmesg: read kernel buffer failed: Operation not permitted", KERNEL_LOG, None),
    ],
)
async def test_the_paths_queries_are_answered_or_unknown(tmp_path, build, file, text, query, result):
    reply = await answer(build(tmp_path / "sos", HOST | {file: text}), query)
    assert (reply.output if reply.ok else None) == result


@pytest.mark.parametrize("build", [as_folder, as_archive])
async def test_a_log_or_a_listing_past_the_limit_is_left_out(tmp_path, monkeypatch, build):
    for module in ("tree", "archive"):
        monkeypatch.setattr(f"nictune.backends.capture.{module}.FILE_BYTES", 4096)
    path = build(tmp_path / "sos", HOST | {LOG: COMPLAINT * 99, f"{SAID}/ss_-peaonmi": SOCKETS * 99})
    assert [await answer(path, query) for query in (KERNEL_LOG, sockets(UDP))] == [UNRECORDED] * 2


async def test_a_long_log_gives_its_last_lines_quickly(tmp_path):
    log = "SYN flooding PCIe link " * 100_000 + "".join(f"\n{n} SYN flooding" for n in range(100_000))
    path, began = as_folder(tmp_path, HOST | {LOG: log}), time.process_time()
    lines = (await answer(path, KERNEL_LOG)).output.split("\n")
    assert (len(lines), lines[-1]) == (1000, "99999 SYN flooding") and time.process_time() - began < 3


def counters(text):
    rows = [line.split() for line in text.splitlines()]
    if not rows[0][0].endswith(":"):
        return dict(rows)
    pairs = zip(rows[::2], rows[1::2], strict=True)
    return {names[0] + name: n for names, counts in pairs for name, n in zip(names, counts, strict=True)}


@pytest.mark.parametrize(
    ("file", "name"), [("snmp", "Udp:NoPorts"), ("netstat", "TcpExt:ListenDrops"), ("snmp6", "Udp6InErrors")]
)
async def test_nstat_stands_in_for_the_kernels_files(tmp_path, monkeypatch, file, name):
    real = Path(f"/proc/net/{file}").read_text()
    for each in ("snmp", "netstat", "snmp6"):  # nstat reads these, which hold still
        (tmp_path / each).write_text(real if each == file else "")
        monkeypatch.setenv(f"PROC_NET_{each.upper()}", str(tmp_path / each))
    said = subprocess.run([need("nstat")["nstat"], "-zas"], capture_output=True, text=True, check=True).stdout
    path = as_folder(tmp_path / "sos", HOST | {f"{SAID}/nstat_-zas": said, f"proc/net/{file}": ""})
    rebuilt = counters((await open_capture(path).ask([Read(f"/proc/net/{file}")])).files[f"/proc/net/{file}"])
    assert name in rebuilt and rebuilt.items() <= counters(real).items()


OTHER_CARD = "\n\n05:00.0 VGA\n\t\tLnkSta:\tSpeed 16GT/s, Width x16"
LIMITED = (
    f"i40e {BUS}: 8.000 Gb/s available PCIe bandwidth, limited by 2.5 GT/s PCIe x4 link at 0000:00:01.0 "
    "(capable of 63.008 Gb/s with 8.0 GT/s PCIe x8 link)"
)


@pytest.mark.parametrize(
    "files",
    [
        {
            LSPCI: "04:00.0 Ethernet\n\t\tLnkCap:\tPort #0, Speed 8GT/s, Width x8, ASPM L1\n"
            f"\t\tLnkSta:\tSpeed 2.5GT/s (downgraded), Width x4 (downgraded){OTHER_CARD}",
            LOG: LIMITED.replace("x4", "x1"),
        },
        {
            "sos_commands/hardware/lspci_-nvv": f"{BUS} 0200: 8086:1583\n"
            "\t\tLink: Supported Speed 8Gb/s, Width x8, ASPM L0s\n\t\tLink: Speed 2.5Gb/s, Width x4"
        },
        {LOG: f"{LIMITED.replace('x4', 'x1')}\n{LIMITED}", LSPCI: OTHER_CARD},
        {LOG: "[9e5] the start is overwritten", "var/log/dmesg": LIMITED.replace("PCIe x", "x")},
        {
            LOG: f"mlx4_core {BUS}: PCIe link speed is 2.5GT/s, device supports 8.0GT/s\n"
            f"mlx4_core {BUS}: PCIe link width is x4, device supports x8"
        },
    ],
)
async def test_a_narrow_slot_is_found_in_lspci_or_else_in_the_log(tmp_path, files):
    host = (await opened(as_archive(tmp_path / "sos", HOST | files))).host
    assert [host.value(f"eno1/pcie/{name}") for name in ("link", "capable")] == ["2.5 GT/s x4", "8 GT/s x8"]


def test_a_narrow_slot_is_a_warning(nictune, tmp_path):
    said = nictune("advise", as_folder(tmp_path / "sos", HOST | {LOG: LIMITED})).out
    assert "WARNING   The PCIe link of eno1" in said


def test_a_tunnel_and_a_tap_take_their_own_settings(nictune, tmp_path):
    changes = ("vx.7/offload/tx-checksum-ip-generic=off", "vnet3/txqueuelen=2k", "vnet3/offload/gro=off")
    assert nictune("plan", as_folder(tmp_path / "sos", HOST), *(f"--set={c}" for c in changes)).commands == [
        "ip link set dev vnet3 txqueuelen 2048",
        "ethtool -K vnet3 gro off",
        "ethtool -K vx.7 tx-checksum-ip-generic off",
    ]


def test_a_masked_capture_keeps_the_evidence_and_no_other_connection(nictune, tmp_path):
    evidence = {f"{SAID}/ss_-peaonmi": SOCKETS, LOG: COMPLAINT, f"{SAID}/tc_-s_qdisc_show": QDISC}
    nictune("capture --mask -o ./masked", as_folder(tmp_path / "sos", HOST | evidence))
    kept = (tmp_path / "masked/nictune-capture.json").read_text()
    assert all(part in kept for part in (":514 ", "pid=40", "d77)", "]:443 ", ":4789 ulen", "dropped 4"))
    assert not any(part in kept for part in ("10.1.2.3", "10.4.5.6", "fd00", "/home/ann", ":50000"))
    assert nictune("plan ./masked --set vx.7/offload/gro=off").commands == ["ethtool -K vx.7 gro off"]
