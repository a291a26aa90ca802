"""Which NICs and queues a finding is about."""

import re
from collections.abc import Collection

from nictune.core.host.host import Host, queue_named_in
from nictune.core.host.keys import split_key

from .finding import Finding


def _words(finding: Finding) -> set[str]:
    return set(re.split(r"[\s,:;']+", finding.title))


def nics_of(finding: Finding, host: Host) -> list[str]:
    """A finding of the whole host is about the NICs that it names, and those that its fix changes."""
    if host.find_nic(finding.subject):
        return [finding.subject]
    names = [nic.name for nic in host.nics]
    titled, changed = _words(finding), {split_key(key)[1] for key in finding.fix}
    return [name for name in names if name in titled] + [n for n in names if n in changed and n not in titled]


def concerns_queues(finding: Finding, host: Host, ids: Collection[str]) -> bool:
    """A finding that singles out none of its NIC's queues is about them all."""
    nics, words = nics_of(finding, host), _words(finding)
    named = {queue.id for queue in host.queues if queue.nic in nics and queue.name in words}
    named |= {queue.id for key in finding.fix if (queue := queue_named_in(key))}
    on_its_cpus = (id_ for id_ in ids if (cpus := host.cpus(f"{id_}/cpus")) and cpus <= finding.cpus)
    ours = [id_ for id_ in ids if id_.partition("/")[0] in nics]
    return bool(ours and not named) or not named.isdisjoint(ours) or any(on_its_cpus)
