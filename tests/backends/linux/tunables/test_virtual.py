"""Virtual interfaces: their kinds, and whose offloads a key means."""

import pytest

from nictune.backends.linux.nics import LINKS
from nictune.core.errors import InputError
from nictune.core.host.keys import key_matches
from tests.support.linux_text import FEATURES, Canned

# By name: what `ip -d link` says after the address, the DEVTYPE, and the interfaces below.
DEVICES = {
    "vx.1": ("vxlan id 1 dev eth0", "vxlan", ["eth0"]),
    "gre1": ("gre remote 192.0.2.1", "", []),
    "veth1": ("veth \\    bridge_slave state forwarding", "", []),
    "veth2": ("veth", "", []),
    "tap0": ("tun type tap", "", []),
    "br0": ("bridge forward_delay 0", "bridge", ["eth1", "tap0"]),
    "docker0": ("bridge forward_delay 0", "bridge", ["veth1"]),
    "team0": ("team", "", ["eth2"]),
    "odd0": ("alias vxlan", "", []),
}


def stacked():
    canned = Canned().port("eth0").port("eth1").port("eth2")
    lines = []
    for name, (details, devtype, members) in DEVICES.items():
        canned.interface(name, devtype, members)
        canned.outputs["ethtool", "-k", name] = FEATURES.replace("offload: off [fixed]", "offload: on")
        lines.append(f"9: {name}@if3: <UP> mtu 1500 \\    link/ether 02:00:00:00:00:01 \\    {details} ")
    canned.outputs[LINKS.argv] = "\n".join(lines)
    return canned


def with_offloads(host):
    return {setting.subject for setting in host.settings.values() if setting.kind == "offload"}


async def test_a_survey_tells_the_kinds_and_reads_the_offloads_of_ports_and_tunnels_alone():
    _, host = await stacked().survey()
    kinds = ["vxlan", "gre", "veth", "veth", "tun", "bridge", "bridge", "team", None]
    assert [host.nic(name).driver for name in DEVICES] == kinds
    assert with_offloads(host) == {"eth0", "eth1", "eth2", "vx.1", "gre1"}


async def test_without_ips_details_sysfs_tells_of_a_tunnel():
    canned = stacked()
    del canned.outputs[LINKS.argv]
    assert [nic.name for nic in (await canned.survey())[1].nics if nic.is_tunnel] == ["vx.1"]


@pytest.mark.parametrize(
    ("typed", "changed"),
    [
        ("vx.1/offload", "vx.1"),
        ("tap0/offload", "tap0"),
        ("veth*/offload", "veth1 veth2"),
        ("*/offload", "eth0 eth1 eth2"),
        ("br0/offload", "eth1"),
        ("team0/offload", "eth2"),
        ("br0/own-offload", "br0"),
        ("docker0/offload", "docker0"),
    ],
)
async def test_an_offload_goes_to_the_devices_that_its_key_means(typed, changed):
    platform, host = await stacked().survey()
    host, patterns = await platform.look_up(host, f"{typed}/gro")
    host = await platform.survey(host)
    wanted = {key: "off" for key in host.settings if any(key_matches(each, key) for each in patterns)}
    assert platform.plan(host, wanted).lines == tuple(f"ethtool -K {nic} gro off" for nic in changed.split())


async def test_lro_above_a_port_and_an_empty_queue_of_a_tap_are_refused():
    platform, host = await stacked().survey()
    host, (key,) = await platform.look_up(host, "br0/own-offload/lro")
    with pytest.raises(InputError, match="set it on the ports"):
        platform.plan(host, {key: "off"})
    host = await platform.open_interfaces(host)
    assert [host.settings[f"{nic}/txqueuelen"].legal.low for nic in ("eth0", "tap0", "veth1")] == [1, 1, 0]
