"""A line on every figure that the console shows. Tunables and the figures of a run carry their own."""

MAP = {
    "a cell": "Interrupts a second of that queue on that CPU. A saturated queue is polled, and looks cold.",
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
    "line rate": "A bar is full at the most packets that the link could carry at the present mean size.",
    "peak": "Where the link's speed is unknown, a bar is full at the highest recent rate.",
    "NIC drops": "Packets a second lost at the port, or more with a >. The history is marked where any were.",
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
