"""netstat -s. Above its adapters, a simulated partition loses nothing."""

from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter


def netstat(machine: Machine) -> str:
    tcp, udp = (machine.count(Meter.DELIVERED, kind) for kind in ("tcp", "udp"))
    # Each TCP packet that an adapter drops is sent again by its peer, and not by this host.
    sections = {
        "tcp": (
            f"{machine.count(Meter.SENT, 'tcp')} packets sent",
            "\t0 data packets (0 bytes) retransmitted",
            f"{tcp} packets received",
            "\t0 discarded due to listener's queue full",
            f"{sum(traffic.flows for traffic in machine.scenario.traffic)} connection accepts",
            "0 packets dropped due to memory allocation failure",
        ),
        "udp": (f"{udp} datagrams received", "0 socket buffer overflows", f"{udp} delivered"),
        "ip": (
            f"{tcp + udp} total packets received",
            "0 output packets dropped due to no bufs, etc.",
            "0 ipintrq overflows",
            "0 packets dropped by threads",
        ),
    }
    return "\n".join("\n\t".join((f"{name}:", *lines)) for name, lines in sections.items())
