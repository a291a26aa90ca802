"""What the frame around the panes says about the host."""

from collections.abc import Sequence
from functools import lru_cache

from rich.text import Text

from nictune.app.reports.show import describe_nic
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.activity import Progress, Task
from nictune.app.workflows.host.pace import MOST_SHARE, Pace
from nictune.backends.transports.base import Access
from nictune.core.counters.frame import Frame
from nictune.core.display.text import counted, listed, printable, si
from nictune.core.history.events import Event
from nictune.core.history.stretch import clock_text
from nictune.core.host.entitlement import AT_THE_CAP, entitlement_in
from nictune.core.host.host import Host
from nictune.core.host.keys import BALANCER, is_boot_key, running_key
from nictune.core.remembering import while_same
from nictune.widgets.keyhints import clickable, user_key
from nictune.widgets.palette import Palette
from nictune.widgets.preview import Outcome
from nictune.widgets.status import Fitted, Item

_STOPPED_BY = {  # each binding's name and its default key
    Task.LOAD: ("load", "l"),
    Task.RECORDING: ("snapshot", "s"),
    Task.TRIAL: ("trial", "T"),
    Task.SWEEP: ("sweep", "S"),
    Task.SEARCH: ("tune", "O"),
}
_BRIEF_SECONDS = 10
_DRIFT_KEYS = (("restage", "R", "stages ours again,"), ("keep_drift", "K", "keeps it."))


def identity(view: HostView) -> list[Item]:
    host, recording = view.host, view.session.recording
    items = [Item(host.name, "foreground")]
    items += [Item("SIMULATED", "secondary", badge=True)] if host.simulated else []
    if recording:
        return [
            *items,
            Item(f"REPLAY {recording.label}", "primary", badge=True),
            Item(recording.taken, rank=4),
        ]
    if capture := view.session.capture:
        taken = [Item(capture.taken, rank=4)] if capture.taken else []
        return [*items, Item("CAPTURE", "primary", badge=True), *taken]
    release = Item(f"{view.session.platform.title} {host.release}", rank=5)
    via = [Item(f"via {', '.join(host.via)}", rank=4)] if host.via else []
    return [*items, release, _access(view), *via]


def _access(view: HostView) -> Item:
    transport = view.session.transport
    if transport.refusal:
        return Item("READ-ONLY", "warning", badge=True)
    how = {Access.SUDO: " with sudo", Access.SUDO_UNTRIED: ", needs sudo to write"}.get(transport.access, "")
    return Item(transport.user + how, rank=2 if how else 3)


def activity(view: HostView) -> list[Item]:
    items = [item for running in view.activity.progress.items() for item in _doing(*running)]
    waits = view.waits or (["reading the settings"] if view.session.refreshes else [])
    items += [Item(f"{words}…", "accent") for words in waits[:1]]
    items += _entitlement(view.frame)
    if (moment := view.moment) and view.playhead.is_past:
        return [*items, Item(f"PAST {clock_text(moment.time)}", "warning", badge=True, key="pause")]
    if moment:
        items.append(Item(clock_text(moment.time), "accent", rank=2))
        items.append(Item(f"frame {moment.number + 1}/{len(view.history.numbers)}", "accent", key="pause"))
    items += _past_loss(view.history.bursts)
    items += [Item(f"{BALANCER} running", "warning", rank=2, key="options")] if view.host.is_balanced else []
    items += [Item("next boot differs", "warning", rank=2)] if _next_boot_differs(view.host) else []
    items += [Item("STALE", "error", badge=True)] if view.ticker.stale else []
    if view.session.capture:
        return [*items, Item("totals since boot", "accent")]
    if view.is_paused:
        return [*items, Item("PAUSED", "warning", badge=True, key="pause")]
    return [*items, *_pace(view.ticker.pace)]


def _pace(pace: Pace) -> list[Item]:
    every = Item(f"every {pace.interval:g} s", rank=3)
    if pace.interval > pace.wanted:
        every = Item(f"slowed to {pace.interval:g} s", "warning", rank=1, key="faster")
    if (share := pace.share) is None:
        return [every]
    cost = f"uses {'<1%' if share < 0.01 else f'{share:.0%}'} of a CPU"
    return [Item(cost, "warning", rank=1) if share > MOST_SHARE else Item(cost, rank=4), every]


def _entitlement(frame: Frame | None) -> list[Item]:
    """A partition at its cap has no time left, however idle its CPUs look."""
    if not (frame and not frame.since_boot and (share := entitlement_in(frame.levels))):
        return []
    if share.share < AT_THE_CAP:
        return [Item(share.use_words, rank=2), Item(share.limit_words, rank=3)]
    return [Item(share.words, "error", badge=True, shorter=(f"{share.used:.2f}/{share.cap:g} processors",))]


def _past_loss(bursts: Sequence[Event]) -> list[Item]:
    """Loss that is over stays in the top line for as long as the history holds it."""
    if not bursts:
        return []
    last = bursts[-1]
    when = f"{'until' if last.lasted > _BRIEF_SECONDS else 'at'} {clock_text(last.end)}"
    text = f"▲ {si(last.lost)} lost {when}" + (f" +{len(bursts) - 1}" if len(bursts) > 1 else "")
    return [Item(text, "error", rank=1, key="history")]


def _doing(task: Task, progress: Progress) -> tuple[Item, Item]:
    (fullest, *shorter), (name, key) = progress.wordings(task), _STOPPED_BY[task]
    badge = Item(fullest, "accent", badge=True, shorter=tuple(shorter))
    return badge, Item(f"{user_key(name, key)} stops", rank=1, key=name)


@while_same
def _next_boot_differs(host: Host) -> bool:
    pairs = ((host.value(running_key(key)), host.value(key)) for key in host.settings if is_boot_key(key))
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)


def watched(view: HostView, palette: Palette) -> Fitted:
    """Where room is short the facts go one by one, from the first."""
    if nic := view.shown_host.find_nic(view.nic or ""):
        name, *facts = describe_nic(nic, view.shown_host).split("  ")
        wordings = [" ".join(facts[start:]) for start in range(len(facts) + 1)]
    else:
        ports = [port.name for port in view.ports_of(view.shown_host)]
        name = f"/{view.filter}" if view.matching(view.filter) else "all ports"
        wordings = [", ".join(ports), listed(ports, 2), f"({len(ports)})", ""]
    return _fitted(palette, name, *wordings)


@lru_cache(maxsize=1)
def _fitted(palette: Palette, name: str, *wordings: str) -> Fitted:
    title, muted = (printable(name), "bold"), palette.ink("muted")
    return Fitted(tuple(Text.assemble(title, (f" {printable(words)}".rstrip(), muted)) for words in wordings))


def outcome(view: HostView) -> Outcome | None:
    if not (effect := view.effect):
        return None
    caveats = effect.caveats(view.host, {key: each.words for key, each in view.stuck.items()})
    keys = ["{reboot=ctrl+r} reboot"] if effect.needs_reboot and view.host.simulated else []
    keys += [] if effect.is_undo else ["{undo=u} undo"]
    return Outcome(effect, tuple(caveats), "  ".join(keys), view.effect_is_news)


def alert(view: HostView) -> str | Text:
    """Only the most urgent message is shown."""
    if view.ticker.stale:
        return f"This picture is stale. {view.ticker.stale}"
    if view.drift and not view.playhead.is_past:
        more = f" ({counted(len(view.drift) - 1, 'other')} too.)" if len(view.drift) > 1 else ""
        keys = (
            Text.assemble((user_key(name, key), "bold underline"), f" {words}", style=clickable(name))
            for name, key, words in _DRIFT_KEYS
        )
        return Text.assemble(printable(f"{view.drift[0].describe()}{more} "), Text(" ").join(keys))
    if view.caution:
        return view.caution
    transport = view.session.transport
    if transport.refusal and not transport.read_only and not view.session.recording:
        return f"Cannot write: {transport.refusal}."
    return view.history.problem or next(iter(view.host.warnings), "")
