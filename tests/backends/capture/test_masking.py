import pytest

from nictune.backends.capture.mask import masked
from nictune.backends.linux.path.queries import KERNEL_LOG, NAMESPACES, QDISCS, UDP, sockets
from nictune.backends.transports.requests import Answers, Reply
from nictune.core.change.command import Run


def through(command, text, host="db01.example.org"):
    query = Run(command.argv if isinstance(command, Run) else tuple(command.split()))
    return masked(Answers({"/proc/sys/kernel/hostname": host}, replies={query: Reply(0, text)})).output(query)


@pytest.mark.parametrize(
    ("command", "text", "result"),
    [
        ("ip a", "10.1.2.3/24 10.1.2.4 10.1.2.3", "198.19.128.1/24 198.19.128.2 198.19.128.1"),
        ("ip a", "inet6 fe80::5054:ff:fe12:3456/64", "inet6 2001:db8::1/64"),
        ("ifconfig -a", "inet6 ::10.1.2.3/96 ::ffff:10.1.2.3", "inet6 2001:db8::1/96 2001:db8::2"),
        ("dmesg", "ip=10.1.2.3::10.1.2.1:255.0.0.0", "ip=198.19.128.1::198.19.128.2:255.0.0.0"),
        ("ip l", "link/ether 52:54:00:AB:cd:ef brd", "link/ether 02:00:00:00:00:01 brd"),
        ("ip l", "bridge_id 8000.0:16:3e:19:ce:1b ", "bridge_id 8000.02:00:00:00:00:01 "),
        ("ip l", "altname enx525400abcdef\\    alias to ACME", "altname enx000000000001\\    alias masked"),
        ("ip l", "switchid 0c42a1b2 parentdev 0000:3b:00.0", "switchid 00000001 parentdev 0000:3b:00.0"),
        ("ethtool -x eth0", ":".join(["6d", "5a"] * 20), "02:" + "00:" * 38 + "01"),
        ("entstat -d ent4", "Partner System: 5C-F3-FC-01-02-03", "Partner System: 02-00-00-00-00-01"),
        ("lscfg -vpl ent0", "Serial Number.......YL10JH123", "Serial Number.......000000001"),
        ("lscfg -vpl ent0", "ent0 U78CB.001.WZS06RG-P1-C10-T1 x", "ent0 U78CB.001.0000001-P1-C10-T1 x"),
        ("lparstat -i", "Partition Name   : SAP prod 1\nType : x", "Partition Name   : 0000000001\nType : x"),
        ("lsattr -El sys0", "os_uuid 1f0c-22 Operating", "os_uuid 0000001 Operating"),
        ("who -b", "DB01 and db01.example.org, not db010", "host-1 and host-1, not db010"),
        ("uname -m", "00F9C1964C00\n", "000000000001"),
    ],
)
def test_what_names_a_host_is_replaced_in_kind(command, text, result):
    assert through(command, text) == result


@pytest.mark.parametrize(
    "text",
    [
        "127.0.0.1 ::1 netmask 255.255.255.0 brd ff:ff:ff:ff:ff:ff 00:00:00:00:00:00",
        "bus-info: 0000:3b:00.0 at 10:11:12, firmware 16.35.3006",
        "netaddr                Internet Address    True",
    ],
)
def test_what_names_nobody_stays(text):
    assert through("lsattr -El en0", text) == text


def test_a_host_named_like_a_keyword_still_parses():
    assert through("uname -s", "AIX", host="aix") == "AIX"
    assert through("ethtool -i eth0", "driver: ice", host="ice") == "driver: ice"


@pytest.mark.parametrize(
    ("endpoint", "result"),
    [
        ("10.1.2.3:80", "198.19.128.1:80"),
        ("10.1.2.3%lo:53", "198.19.128.1%lo:53"),
        ("[fe80::1%eth0]:53", "[2001:db8::1%eth0]:53"),
        ("[fe80::1]%eth0:546", "[2001:db8::1]%eth0:546"),
        ("[::ffff:10.1.2.3]:1", "[2001:db8::1]:1"),
        ("fd00::7:123", "2001:db8::1:123"),  # an old ss
        ("::1:25", "::1:25"),
        ("[::]:22", "[::]:22"),
    ],
)
@pytest.mark.parametrize("query", [sockets(UDP), sockets(UDP, named=True, namespace_of=7)])
def test_a_socket_keeps_its_port_sizes_and_pid(query, endpoint, result):
    row = 'udp UNCONN 213000 0 {} *:* users:(("{}",pid=912,fd=3))\n\t skmem:(r0,rb212992,d0) md5keys:{}'
    said = through(query, row.format(endpoint, "d0 relay", "10.9.9.9/32=secret"), host="d0")
    assert said == row.format(result, "host-1 relay", "masked")


def test_the_kernels_log_loses_addresses_and_the_name_but_not_its_own_words():
    log = "[9.1] UDP: bad checksum. From {}:4001 to {}:8472 ulen 75\n{} NETDEV WATCHDOG: eth0"
    said = through(KERNEL_LOG, log.format("10.1.2.3", "[fd00::7]", "watchdog"), host="watchdog")
    assert said == log.format("198.19.128.1", "[2001:db8::1]", "host-1")


def test_the_counters_of_the_path_stay_as_they_are():
    assert through(QDISCS, "qdisc fq 0: dev eth0 root", host="fq") == "qdisc fq 0: dev eth0 root"
    assert through(NAMESPACES, "4026 /proc/7/net/snmp", host="snmp") == "4026 /proc/7/net/snmp"
    files = {
        "/proc/net/stat/nf_conntrack": "entries drop\n000000fe 0000dead",
        "/proc/7/net/snmp6": "Ip6In\t12",
    }
    named = {"/proc/sys/kernel/hostname": "drop", "/proc/7/comm": "drop"}
    assert masked(Answers(files | named)).files == files | dict.fromkeys(named, "host-1")


def test_an_interface_named_after_its_mac_is_renamed_everywhere():
    name, stand_in = "enx525400abcdef", "enx000000000001"
    heard = Answers(
        {"/proc/interrupts": f"1: 0 {name}-rx-0", f"/sys/class/net/{name}/mtu": "1500"},
        {f"/sys/class/net/br0/lower_{name}"},
        {f"/sys/class/net/{name}/device": "/sys/devices/usb1"},
        {Run(("ethtool", name)): Reply(0, f"Settings for {name}:")},
    )
    assert repr(masked(heard)) == repr(heard).replace(name, stand_in)
