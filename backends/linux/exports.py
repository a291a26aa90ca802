"""Every format in which a Linux host's settings can be kept. A new one is a new entry here."""

import re

from nictune.backends.platform import Export, script_export
from nictune.core.host.host import Host
from nictune.core.host.settings import Values

from .script import INSTALLED_AS, boot_script


def _systemd_unit(host: Host, wanted: Values) -> str:
    names = sorted({key.partition("/")[0] for key in wanted} & {nic.name for nic in host.nics})
    devices = "".join(f" sys-subsystem-net-devices-{_unit_escape(name)}.device" for name in names)
    return f"""\
# Save as /etc/systemd/system/nictune-tune.service, and the exported script as {INSTALLED_AS}.
# Then: systemctl enable --now nictune-tune.service
[Unit]
Description=Network interrupt tuning exported by nictune
Wants=network-online.target
After=network-online.target irqbalance.service tuned.service

[Service]
Type=oneshot
ExecStart=/bin/sh {INSTALLED_AS}

# Each NIC wants it too, so that it runs again when a reloaded driver brings the NIC back.
[Install]
WantedBy=multi-user.target{devices}
"""


def _unit_escape(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]", lambda found: "".join(f"\\x{b:02x}" for b in found[0].encode()), name)


_UNIT_ABOUT = "Runs that script at boot and on a driver reload."
EXPORTS = {
    "script": script_export(boot_script, INSTALLED_AS),
    "systemd": Export("systemd unit", _UNIT_ABOUT, "nictune-tune.service", _systemd_unit),
}
