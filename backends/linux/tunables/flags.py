"""A driver's private flags."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.linux import ethtool
from nictune.backends.tunables.base import last_part
from nictune.core.change.plan import Step
from nictune.core.host.host import Host, Nic
from nictune.core.host.settings import ON_OFF, Change, Risk, Setting

from .port import PortTunable, ethtool_step

_VETTED = {
    "legacy-rx": "Copies headers into a new buffer instead of building on the page. It is usually slower.",
    "flow-director-atr": "Steers a flow to the queue that last sent on it. It can reorder packets.",
    "rx_cqe_compress": "Compresses completions while the PCIe link is busy. It helps small packets.",
    "rx_striding_rq": "Receives many packets into one buffer. It saves PCIe traffic, and resizes the ring.",
}
_ABOUT = (
    "A switch of this driver's own. Look it up in its manual: some act on the whole card, or on its firmware."
)
_SELF_CONTAINED = ("legacy-rx", "flow-director-atr")
_DRAGGED_ALONG = ("ring", "offload", "coalesce")  # mlx5 works these out anew from several of its flags


class PrivateFlags(PortTunable):
    kind, query = "flag", ("--show-priv-flags",)

    def parse(self, nic: Nic, text: str) -> Iterator[Setting]:
        for name, state in ethtool.parse_private_flags(text).items():
            if re.fullmatch(r"\w[\w.-]*", name, re.ASCII):  # the others are sentences that only report
                yield self.setting(nic, name, state, ON_OFF, _VETTED.get(name, _ABOUT))

    def risks(self, nic: Nic, name: str) -> tuple[Risk, ...]:
        return (Risk.RESETS_LINK,) if name in _VETTED else (Risk.RESETS_LINK, Risk.UNVETTED)

    def step(self, host: Host, subject: str, changes: Sequence[Change]) -> Step:
        pairs = (word for change in changes for word in (last_part(change.key), change.new or ""))
        step = ethtool_step(host, subject, changes, "--set-priv-flags", *pairs)
        is_contained = all(last_part(change.key) in _SELF_CONTAINED for change in changes)
        kinds = (self.kind, *(() if is_contained else _DRAGGED_ALONG))
        return replace(step, disturbs=(*(f"{subject}/{kind}/*" for kind in kinds), *step.disturbs))
