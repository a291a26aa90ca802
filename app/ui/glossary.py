"""A line on every figure that the console shows. Tunables and the figures of a run carry their own."""

MAP = {
    "a cell": "Interrupts a second of that queue on that CPU. The colours' scale is fixed.",
    "red, and !": "The CPU is full. It polls its queues, so they raise few interrupts as they lose packets.",
    "was": "The last apply or undo took the queue from this CPU.",
    "a band": "The queue is not bound, and the host does not say which CPUs took its interrupts.",
    "n0, n1": "The NUMA node on which that row's NIC sits.",
    "the bars": "Each CPU's load, with its packet work at the bottom and its other work on top.",
    "○": "The queue may use this CPU, but did not.",
    "[+]": "Staged: the queue moves here when you apply.",
    "≈": "An estimate: the host does not count this by CPU.",
    "? and n/a": "Unknown, which is not zero.",
    "pkt/s": "The queue's packets a second, received plus sent, by the driver's counters.",
    "other": "Every interrupt without a row here: timers, disks and other NICs.",
    "softirq": "The share of a CPU's time spent on packets and other work that interrupts leave behind.",
    "busy": "The share of a CPU's time spent on the host's own work. From 95% it is marked as full.",
    "steal": "The share of a virtual CPU's time in which it had work, but its hypervisor ran something else.",
    "CPU full": "The queue's CPU spends 90% or more of the time it is given in softirq, so packets wait.",
    "remote": "The queue runs on another NUMA node than its NIC, so its packets cross between sockets.",
    "shared core": "Another queue runs on this CPU's SMT sibling, and both get only part of the core.",
    "shared CPU": "Another queue runs on the same CPU.",
    "drifted": "Something else has changed a value that nictune set.",
}
GAUGES = {
    "rx, tx": "Packets a second (pps) and bits a second, received and sent, each by itself.",
    "line rate": "The most packets that the link could carry at their present size. The fullest link counts.",
    "lost": "Packets a second that the whole host loses, at any stage of the path, or more with a >.",
    "NIC drops": "Packets a second that the ports on the map count as dropped.",
    "▼": "The host was changed at this moment of the history.",
}
PATH = {
    "▲ loss": "Packets are thrown away at this stage. Each is counted at one stage only.",
    "◆ pressure": "Packets are delayed, or a limit is near.",
    "● policy": "A rule or a program drops packets, which somebody may have meant.",
    "○ harmless": "Packets that nothing here wanted are dropped.",
    "share": "The part of the packets that reach the stage.",
    "so far": "The count since the console opened, or since boot on a capture.",
    "not checked": "The host gives no count for this stage, which is not the same as zero.",
}
TRIALS = {
    "effect": "The change in the goal's figure from old to new, over pairs of runs in a random order.",
    "95% interval": "The effects that fit the runs. A verdict needs all of it on one side of zero.",
    "inconclusive": "The runs cannot tell the change from chance. More or longer runs may.",
    "invalid": "A run lost streams, or a setting or the link changed under it.",
}
