"""Which interfaces count as containers', in cases that a test cannot make a real kernel show."""

import pytest

from nictune.backends.linux.nics import LINKS, NET
from tests.support.linux_text import Canned

ADDRESSES = ("ip", "-o", "addr", "show")


def add(canned, name, **files):
    """It is a veth, as sysfs shows one, unless `files` say otherwise."""
    files = {"uevent": "IFINDEX=9", "ifindex": "9", "iflink": "2", "type": "1"} | files
    canned.interface(name).files.update({f"{NET}/{name}/{file}": text for file, text in files.items()})


@pytest.mark.parametrize(
    ("files", "surveys"),
    [
        ({}, [False, False]),
        ({"tun_flags": "0x1002", "iflink": "9"}, [False, False]),
        ({"iflink": "9"}, [True]),  # a dummy
        ({"type": "768"}, [True]),  # an IPIP tunnel that is bound to a port
        ({"device": ""}, [True]),
        ({"lower_eth0": ""}, [True]),
        ({"uevent": "DEVTYPE=bond\nIFINDEX=9"}, [True]),
        ({"iflink": "0"}, [False, True]),  # a veth that has no peer yet, or a gretap
        ({"type": ""}, [False, True]),  # it is going
    ],
)
async def test_a_newcomer_is_told_by_sysfs_and_gets_a_second_look_if_that_is_unclear(files, surveys):
    canned = Canned().port("eth0")
    platform, host = await canned.survey()
    add(canned, "new0", **files)
    assert [(await platform.sample(host, [])).reshaped for _ in surveys] == surveys


async def test_sysfs_tells_a_veth_where_ip_names_no_kinds():
    canned = Canned().port("eth0")
    add(canned, "veth0")
    _, host = await canned.survey()
    assert host.container_names == {"veth0"} and host.nic("veth0").driver == "veth"
    assert "veth0/mtu" not in host.settings


async def test_an_interface_that_goes_during_a_survey_causes_no_second_one():
    canned = Canned().port("eth0")
    canned.outputs[LINKS.argv] = "2: eth0: <UP> mtu 1500"
    listing = canned.files["/proc/net/dev"]
    canned.files["/proc/net/dev"] += "\nveth0:" + " 0" * 16
    platform, host = await canned.survey()
    canned.files["/proc/net/dev"] = listing
    assert not (await platform.sample(host, [])).reshaped


@pytest.mark.parametrize(
    ("addresses", "own"),
    [
        (["192.0.2.1", "fe80::1"], {"veth0"}),
        (["10.244.0.1", "10.244.0.1"], set()),
        ([f"192.0.2.{number}" for number in range(9)], set()),
    ],
)
async def test_a_few_veths_with_addresses_of_their_own_are_the_hosts(addresses, own):
    canned = Canned()
    for number in range(len(addresses)):
        add(canned, f"veth{number}")
    lines = (f"9: veth{number}    inet {address}/32" for number, address in enumerate(addresses))
    canned.outputs[ADDRESSES] = "\n".join(lines)
    platform, host = await canned.survey()
    assert host.own_names == own
    add(canned, "late0")
    canned.outputs[ADDRESSES] += "\n9: late0    inet 198.51.100.1/32"
    assert (await platform.survey(host)).own_names == own


async def test_a_pattern_opens_container_interfaces_only_if_it_can_mean_their_settings():
    canned = Canned().port("eth0")
    add(canned, "veth0")
    platform, host = await canned.survey()
    for pattern, read in (("*/q*/cpus", set()), ("eth*/mtu", set()), ("*/rx0/rps", {"veth0"})):
        assert (await platform.look_up(host, pattern))[0].containers_read == read
