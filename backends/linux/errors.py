"""What a refusal means. Exit codes classify nothing, so it is the message that is matched."""

import re

from nictune.backends.transports.requests import NOT_FOUND, Reply
from nictune.core.change.plan import Step
from nictune.core.display.text import printable
from nictune.core.host.host import Host, queue_named_in

from .tunables import irqbalance

_BAD_CPU = "Invalid argument|out of range|Value too large"
_FOR_IRQS = {
    "Input/output error|Operation not permitted|Permission denied": (
        "The kernel manages this IRQ itself and lets nobody move it, root included."
    ),
    "No space left": "That CPU's vector table is full (about 200 IRQs on x86). Choose another CPU.",
    "resource busy": "An earlier move of this IRQ is unfinished. Try again once the queue has had traffic.",
    _BAD_CPU: "The CPU is offline or does not exist.",
    "nonexistent|No such file": "The IRQ is gone: the driver has released it.",
}
# The drivers give these reasons only to the kernel's log.
_FOR_CHANNELS = {
    "resource busy": "The queues are in use. On ice, that is by RDMA: unload irdma first. See dmesg.",
    "not supported": (
        "The driver cannot change its channels now. ice cannot while it has Flow Director rules"
        " (ethtool -n) or ADQ. See dmesg."
    ),
    "^(netlink error|Cannot set device channel parameters): Invalid argument": (
        "The driver does not accept this count. mlx5 and bnxt_en cannot resize a user-set RSS table:"
        " set rss/spread=default too. See dmesg."
    ),
}
_TOO_SHORT = "This kernel takes no less than two timer ticks: 2000 to 20000, by its HZ."
_BY_COMMAND = {
    "smp_affinity_list$": _FOR_IRQS,
    "^ethtool -L ": _FOR_CHANNELS,
    "/threaded'?$": {"not supported": "The driver polls no queue now. Many do so only while the port is up."},
    " --set-priv-flags ": {
        "not supported|Invalid argument": "The flag is read-only, or needs another. See dmesg."
    },
    "^rmdir ": {"resource busy": "A program has one of the tracing instance's files open."},
    "netdev_budget_usecs=": {"Invalid argument": _TOO_SHORT},
    "frag_high_thresh=": {"Invalid argument": "It cannot be less than the matching low_thresh."},
    "nf_conntrack_(max|buckets)=": {
        "(?i)permission denied|not permitted": "It is read-only in a container, and on old kernels."
    },
    " txqueuelen ": {"out of range": "This kernel takes no more than 32767."},
}
_FOR_ALL = {
    "Read-only file system": "The file system is read-only here, as it is inside most containers.",
    "not supported|unsupported": "The driver does not support this option.",
    "exceeds maximum": "The value is above the NIC's maximum.",
    "too low for existing|indirection table": "The RSS table or a flow rule uses a queue that would go.",
    "Could not change any": "The feature is fixed, or needs another one that is off.",
    "resource busy": "The device is in use in a way that forbids this change.",
    "Operation not permitted|Permission denied": "This takes full root, which a container seldom has.",
    "No such process": "The process has ended.",
    _BAD_CPU: "The driver or the kernel does not accept this value.",
}
_DRIFT_BY_KIND = {
    "irqbalance": "someone started or stopped the service",
    "ban": "irqbalance restarted, or someone replaced its ban list",
    "sysctl": "tuned, a reload of sysctl.d, or another administrator",
    **dict.fromkeys(("governor", "wake-latency", "idle"), "tuned, a power daemon, or another administrator"),
    "thread": "the driver, which makes new threads when it restarts, or another administrator",
    "process": "the application itself, its cpuset, or another administrator",
}


def explain(step: Step, reply: Reply) -> str:
    said = printable(" ".join(reply.output.split()))[:300] or f"exit status {reply.status}"
    if reply.status == NOT_FOUND:
        return f"{step.command.line.split()[0]} is not installed on the host. Install it. ({said})"
    tables = [table for command, table in _BY_COMMAND.items() if re.search(command, step.command.line)]
    meanings = [pair for table in (*tables, _FOR_ALL) for pair in table.items()]
    meaning = next((text for pattern, text in meanings if re.search(pattern, said)), "")
    return f"{meaning} ({said})" if meaning else said


def drift_cause(host: Host, key: str) -> str:
    setting, queue = host.settings[key], queue_named_in(key)
    if queue and setting.kind == "affinity":
        if host.is_balanced and host.value(irqbalance.ban_key(queue)) != "on":
            return "irqbalance, which is running"
        if host.cpus(key) >= host.topology.ids:
            return "a driver reset, or its CPU going offline"
        return "a tuning script or another administrator"
    return _DRIFT_BY_KIND.get(setting.kind, "a driver reload, a network manager, or another administrator")
