"""What a real kernel destroys along with a change is saved, or the change is refused."""

import pytest

IPV6 = "ip -6 -o address show scope global | cut -d' ' -f2-7; ip -6 route show default"
CONF = "grep -r '' /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv4/conf /proc/sys/net/ipv6/conf 2>/dev/null"
# A macvlan follows the MTU below it as a VLAN does, and needs no module.
ABOVE = "ip link add link eth1 name eth1.7 up type macvlan"


def refusal(machine, change, command="apply local --yes --set"):
    before = machine.sh(f"{IPV6}; cat /sys/class/net/*/mtu; {CONF}")
    said = machine.nictune(f"{command} {change}", status=2)
    assert machine.sh(f"{IPV6}; cat /sys/class/net/*/mtu; {CONF}") == before
    return said


def test_a_change_that_would_delete_ipv6_addresses_is_refused(machine):
    machine.sh(f"{ABOVE}; ip address add 2001:db8::2/64 dev eth1.7 nodad")
    for change in ("eth1/mtu=1200", "sysctl/net.ipv6.conf.eth1.7.disable_ipv6=1"):
        assert "2001:db8::2 on eth1.7" in refusal(machine, change)
    assert "2001:db8::2" in refusal(machine, "sysctl/net.ipv6.conf.all.disable_ipv6=1")
    before = machine.sh(IPV6)
    said = machine.nictune("sweep local --yes --load none.yaml --vary eth1/mtu=1024,1400")
    assert "Will be skipped: eth1/mtu=1024 would lose" in said
    assert machine.sh(IPV6) == before != ""


def test_a_small_mtu_is_refused_for_routes_and_sysctls_and_allowed_without_them(machine):
    machine.sh("ip -6 route add default via fe80::1 dev eth0")
    assert "the route to ::/0 on eth0" in refusal(machine, "eth0/mtu=1200")
    machine.sh("ip -6 route del default; sysctl -w net.ipv6.conf.eth0.accept_ra=0")
    assert "accept_ra=0 on eth0" in refusal(machine, "eth0/mtu=1200")
    machine.nictune("apply local --yes --set eth1/mtu=1200")
    assert machine.sh("cat /sys/class/net/eth1/mtu") == "1200"


@pytest.mark.parametrize(
    ("by_hand", "change"),
    [
        ("ipv4.conf.eth1/7.forwarding=1 net.ipv4.conf.all.accept_redirects=0", "ipv4.ip_forward=1"),
        ("ipv4.ip_forward=1 net.ipv4.conf.eth0.forwarding=0", "ipv4.conf.all.forwarding=0"),
        ("ipv4.conf.eth0.arp_ignore=2", "ipv4.conf.default.arp_ignore=1"),
        ("ipv6.conf.eth1/7.forwarding=1", "ipv6.conf.all.forwarding=1"),
        ("ipv6.conf.eth1/7.disable_ipv6=1", "ipv6.conf.all.disable_ipv6=1"),
    ],
)
def test_undo_restores_each_interface_that_a_sysctl_wrote_through_to(machine, by_hand, change):
    machine.sh(f"{ABOVE}; sysctl -w net.ipv4.ip_forward=0 net.{by_hand}")
    before = machine.sh(CONF)
    machine.nictune(f"apply local --yes --set sysctl/net.{change}")
    assert machine.sh(CONF) != before
    assert "Undone" in machine.nictune("undo local --yes")
    assert machine.sh(CONF) == before
