"""The systemd unit that runs the boot script."""

import re

from nictune.backends.linux.script import INSTALLED_AS
from nictune.backends.site import Export, Keeping

NAME = "nictune-tune.service"
PATH = f"/etc/systemd/system/{NAME}"
_EARLIER = (
    "network.target systemd-networkd-wait-online.service NetworkManager-wait-online.service",
    "systemd-sysctl.service irqbalance.service tuned.service",
)


def render(keeping: Keeping) -> str:
    host, site = keeping.host, keeping.site
    names = sorted({key.partition("/")[0] for key in keeping.values} & {nic.name for nic in host.nics})
    devices = [f"sys-subsystem-net-devices-{_escape(name)}.device" for name in names]
    bound = [str(process.pid) for process in host.processes if process.cpus_key in keeping.values]
    later = sorted({*site.late_writers, *(site.services[pid] for pid in bound if pid in site.services)})
    has_pins = (
        any(queue.cpus_key in keeping.values for queue in host.queues) or "irqbalance" in keeping.values
    )
    wanting = ["multi-user.target", *devices, *(["irqbalance.service"] if has_pins else []), *later]
    return f"""\
# Save as {PATH}, and the exported script as {INSTALLED_AS}.
# Then: systemctl daemon-reload && systemctl reenable {NAME} && systemctl start {NAME}
[Unit]
Description=Network interrupt tuning exported by nictune
# Links are reset before the services start that wait for the network.
Wants=network-online.target
Before=network-online.target
After={_EARLIER[0]}
After={_EARLIER[1]}
StartLimitIntervalSec=0

[Service]
Type=oneshot
{_commands(later) if bound or later else f"ExecStart=/bin/sh {INSTALLED_AS}"}

# It runs again when a reloaded driver brings a NIC back, and when a service here restarts.
[Install]
WantedBy={" ".join(wanting)}
"""


def _commands(later: list[str]) -> str:
    """One unit cannot come both before the network is online and after a service that waits for that."""
    after = " ".join(["network-online.target", *later]).replace("\\", "\\\\")
    return f"""\
ExecStart=/bin/sh {INSTALLED_AS} --early
# A second unit waits for these services. It then binds the processes, and mends what they have overwritten.
ExecStopPost=/usr/bin/systemd-run --no-block --unit=nictune-late-${{INVOCATION_ID}} \\
    --property=Type=oneshot "--property=After={after}" \\
    /bin/sh {INSTALLED_AS} --late ${{SERVICE_RESULT}}"""


def _escape(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]", lambda found: "".join(f"\\x{b:02x}" for b in found[0].encode()), name)


UNIT = Export(
    "systemd unit",
    "Runs that script at boot and on a driver reload.",
    NAME,
    render,
    runs_script=True,
    keeps_the_rest=True,
)
