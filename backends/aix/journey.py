"""The settings and counts that a packet meets on its way through AIX."""

from nictune.core.path.journey import JourneyGuide

GUIDE = JourneyGuide(
    {
        "wire": ("{nic}/attr/jumbo_frames", "{nic}/attr/flow_ctrl"),
        "hash": ("{nic}/attr/queues_rx",),
        "ring": ("{nic}/attr/rx_max_pkts", "{nic}/attr/min_buf_small", "{nic}/attr/max_buf_small"),
        "IRQ": ("{queue}/cpus", "{nic}/attr/intr_time"),
        "CPU": (
            "{nic}/attr/chksum_offload",
            "{nic}/attr/large_receive",
            "no/ipqmaxlen",
            "schedo/krlock_enable",
        ),
        "socket": ("no/tcp_recvspace", "no/udp_recvspace", "no/sb_max", "no/somaxconn"),
        "application": ("no/tcp_nodelayack",),
    },
    {"IP packets": "ip/basis/received"},
)
