"""The settings and counts that a packet meets on its way through Linux."""

from nictune.core.path.journey import JourneyGuide

from .path.table import TCP_ARRIVALS, UDP_ARRIVALS

GUIDE = JourneyGuide(
    {
        "wire": ("{nic}/mtu", "{nic}/pause/rx"),
        "hash": ("{nic}/rss/spread", "{nic}/rss/udp4", "{nic}/channels/combined", "{nic}/channels/rx"),
        "ring": ("{nic}/ring/rx",),
        "IRQ": ("{queue}/cpus", "{nic}/coalesce/rx-usecs", "{nic}/coalesce/adaptive-rx", "irqbalance"),
        "CPU": (
            "{queue}/thread",
            "{nic}/rx{index}/rps",
            "{nic}/offload/rx",
            "{nic}/offload/gro",
            "sysctl/net.core.netdev_max_backlog",
            "sysctl/net.netfilter.nf_conntrack_max",
        ),
        "socket": (
            "sysctl/net.core.rmem_default",
            "sysctl/net.core.rmem_max",
            "sysctl/net.ipv4.tcp_rmem",
            "sysctl/net.core.somaxconn",
        ),
        "application": ("{nic}/rx{index}/rfs", "sysctl/net.core.busy_read"),
    },
    {"TCP segments": TCP_ARRIVALS[0], "datagrams": UDP_ARRIVALS[0]},
)
