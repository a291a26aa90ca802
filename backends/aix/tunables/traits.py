"""The headings under which AIX's settings are listed."""

import re

from nictune.core.host.host import Host
from nictune.core.host.keys import running_key
from nictune.core.host.settings import Setting

# The first pattern that is found in an adapter's attribute counts.
_OF_ATTRIBUTES = {
    r"que|max_pkts|buf": "Queues and buffers",
    r"intr_|int_delay": "Coalescing",
    r"large|chksum|mtu_bypass": "Offloads",
    r"flow_ctrl|jumbo|mode|backup": "Link",
    "": "Other attributes",
}
_BY_KIND = {"attribute": "Interface", "level": "Interrupt CPUs", "process": "Processes", "fact": "Hardware"}
_BY_SUBJECT = {"no": "Network options (no)", "schedo": "Scheduler (schedo)", "partition": "Partition"}
HEADINGS = (*_OF_ATTRIBUTES.values(), *_BY_KIND.values(), *_BY_SUBJECT.values())


def heading(host: Host, setting: Setting) -> str:
    if setting.kind == "attribute" and host.find_nic(setting.subject):
        name = running_key(setting.key).rpartition("/")[2]
        return next(words for pattern, words in _OF_ATTRIBUTES.items() if re.search(pattern, name))
    return _BY_SUBJECT.get(setting.subject) or _BY_KIND.get(setting.kind, setting.kind)
