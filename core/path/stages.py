"""The stages of the path, in the order in which a packet meets them, and the kinds of count at a stage."""

from enum import StrEnum

from msgspec import Struct


class CountKind(StrEnum):
    """The gravest comes first."""

    LOSS = "loss"
    PRESSURE = "pressure"  # packets are delayed, or a limit is near
    POLICY = "policy"  # somebody means these packets to be dropped
    HARMLESS = "harmless"
    BASIS = "basis"  # it only explains another count, as the whole of which that is a share does


class Stage(Struct, frozen=True):
    name: str
    about: str
    sends: bool = False
    above_the_nic: bool = True  # no placement of interrupts bears on it
    everywhere: bool = False  # every platform has it, whether or not nictune can read it there


_IN_ORDER = (
    Stage("link", "The cable, the optics and the switch port.", above_the_nic=False, everywhere=True),
    Stage("port", "The card's own buffer, and its bus.", above_the_nic=False),
    Stage("ring", "Packets wait here until a CPU fetches them.", above_the_nic=False, everywhere=True),
    Stage("hypervisor", "It copies packets between partitions.", above_the_nic=False),
    Stage("buffers", "Packets wait here at a virtual adapter.", above_the_nic=False),
    Stage("bridge", "The SEA passes packets to and from the clients.", above_the_nic=False),
    Stage("mbuf", "Each packet needs a piece of the kernel's network memory."),
    Stage("cloud", "The limits that a cloud sets for an instance of this size.", above_the_nic=False),
    Stage("xdp", "A program that runs in the driver, and may drop packets.", above_the_nic=False),
    Stage("backlog", "Each CPU's queue for RPS and virtual devices, and its budget.", above_the_nic=False),
    Stage("dispatch", "Each packet is handed to its protocol, if the host has it.", above_the_nic=False),
    Stage("firewall", "The rules of netfilter and the filters of tc."),
    Stage("conntrack", "The table of connections, for NAT and stateful rules."),
    Stage("ip", "IP checks each header, and looks up a route.", everywhere=True),
    Stage("reassembly", "Fragments wait here until their datagram is whole."),
    Stage("checksum", "TCP and UDP check that a packet is undamaged."),
    Stage("no-socket", "A packet needs a socket that takes it."),
    Stage("listen", "New connections wait here until the program accepts them.", everywhere=True),
    Stage("tcp-memory", "TCP's data waits here until the program reads it."),
    Stage("udp-buffer", "Datagrams wait here until the program reads them.", everywhere=True),
    Stage("retransmit", "TCP sends again what was lost, here or elsewhere.", sends=True, everywhere=True),
    Stage("neighbour", "Packets wait here for the address of the next hop.", sends=True),
    Stage("qdisc", "Packets wait here for their turn on an interface.", sends=True),
    Stage("tx-ring", "Packets wait here until the card or a virtual device takes them.", sends=True),
)
STAGES = {stage.name: stage for stage in _IN_ORDER}
