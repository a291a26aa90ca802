"""What the frame around the panes says about the host."""

from rich.text import Text

from ...backends.transports.base import Access
from ...core.host import Host
from ...core.settings import is_boot_key, running_key
from ...core.text import counted, listed, printable
from ...widgets.fitted import Fitted
from ...widgets.keyhints import hint
from ...widgets.palette import Palette
from ...widgets.status import Item
from ..reports.show import describe_nic
from .desk import Desk

_SPELLINGS = {"aix": "AIX"}


def identity(desk: Desk) -> list[Item]:
    host, recording = desk.host, desk.session.recording
    items = [Item(host.name, "foreground")]
    items += [Item("SIMULATED", "secondary", badge=True)] if host.simulated else []
    if recording:
        return [
            *items,
            Item(f"REPLAY {recording.label}", "primary", badge=True),
            Item(recording.taken, rank=3),
        ]
    if capture := desk.session.capture:
        taken = [Item(capture.taken, rank=3)] if capture.taken else []
        return [*items, Item("CAPTURE", "primary", badge=True), *taken]
    release = Item(f"{_SPELLINGS.get(host.platform, host.platform.capitalize())} {host.release}", rank=4)
    via = [Item(f"via {', '.join(host.via)}", rank=3)] if host.via else []
    return [*items, release, _access(desk), *via]


def _access(desk: Desk) -> Item:
    transport = desk.session.transport
    if transport.refusal:
        return Item("READ-ONLY", "warning", badge=True)
    how = {Access.SUDO: " with sudo", Access.SUDO_UNTRIED: ", needs sudo to write"}.get(transport.access, "")
    return Item(transport.user + how, rank=1 if how else 2)


def activity(desk: Desk) -> list[Item]:
    items = [Item(text, "accent", badge=job != "replay") for job, text in desk.activity.items()]
    items += [Item("irqbalance running", "warning", rank=1)] if desk.host.is_balanced else []
    items += [Item("next boot differs", "warning", rank=1)] if _next_boot_differs(desk.host) else []
    items += [Item("STALE", "error", badge=True)] if desk.stale else []
    if desk.session.capture:
        return [*items, Item("totals since boot", "accent")]
    if desk.frozen is not None:
        return [*items, Item("PAUSED", "warning", badge=True)]
    return [*items, Item(f"every {desk.interval:g} s", rank=2)]


def _next_boot_differs(host: Host) -> bool:
    pairs = ((host.value(running_key(key)), host.value(key)) for key in host.settings if is_boot_key(key))
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)


def watched(desk: Desk, palette: Palette) -> Fitted:
    """Where room is short the facts go one by one, from the first."""
    if nic := desk.host.find_nic(desk.nic or ""):
        name, *facts = describe_nic(nic).split("  ")
        wordings = [" ".join(facts[start:]) for start in range(len(facts) + 1)]
    else:
        ports = [port.name for port in desk.ports]
        name = f"/{desk.filter}" if desk.matching(desk.filter) else "all ports"
        wordings = [", ".join(ports), listed(ports, 2), f"({len(ports)})", ""]
    title, muted = (printable(name), "bold"), palette.ink("muted")
    return Fitted(tuple(Text.assemble(title, (f" {printable(words)}".rstrip(), muted)) for words in wordings))


def alert(desk: Desk) -> str:
    """Only the most urgent message is shown."""
    if desk.stale:
        return f"This picture is stale. {desk.stale}"
    if desk.drift:
        more = f" ({counted(len(desk.drift) - 1, 'other')} too.)" if len(desk.drift) > 1 else ""
        return (
            desk.drift[0].describe() + more + hint(" {restage=R} stages ours again, {keep_drift=K} keeps it.")
        )
    if desk.caution:
        return desk.caution
    transport = desk.session.transport
    if transport.refusal and not transport.read_only and not desk.session.recording:
        return f"Cannot write: {transport.refusal}."
    return next(iter(desk.host.warnings), "")
