"""The list of NICs, which is also the overview of the host."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack

from msgspec.structs import replace
from rich.text import Text
from textual.widget import Widget
from textual.widgets import Static

from nictune.app.reports.show import describe_nic
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.monitor import Needs
from nictune.backends.coverage import live_ports
from nictune.core.counters.frame import Frame, NicRates
from nictune.core.display.text import UNKNOWN, counted, link_speed, listed, natural, printable, si
from nictune.core.findings.finding import Finding
from nictune.core.findings.subjects import nics_of
from nictune.core.host.host import Host, Nic, NicKind, containers_counted
from nictune.core.path.stages import CountKind
from nictune.widgets.findings import LOOKS, headline
from nictune.widgets.keyhints import hint_text
from nictune.widgets.palette import palette_of
from nictune.widgets.rows import Column, Line, Rows
from nictune.widgets.sections import fold_mark

from .base import Menu

ALL, _CONTAINERS = "/all", "/containers"  # no NIC's name has a slash
_DRIVERS_ASKED = 16  # on a host with more ports, asking each driver at every tick would cost too much
_ROOMY = 110  # columns, from which the drivers are listed
_MOST_GONE = 100  # beyond as many as there are, the list of container interfaces is made anew
_TALLEST = 0.6  # of the screen
_Cell = tuple[str, str]
_BLANK = "", "muted"


class NicList(Menu):
    """Its figures move with the ticks, but its rows keep their places."""

    def __init__(self, view: HostView) -> None:
        host = view.shown_host
        nics = sorted(host.own_nics, key=lambda nic: nic.kind is NicKind.VIRTUAL)
        options = {ALL: ("all ports", "every physical port that is up")}
        super().__init__(f"The NICs of {host.name}", options | {n.name: _about(n, host) for n in nics})
        self.add_class("-wide")
        self._view, self._reading, self._drawn = view, ExitStack(), object()
        self._worst: dict[str, Finding] = {}
        self._roomy = self.app.size.width >= _ROOMY
        self._is_unfolded = host.is_container(view.nic or "")
        self._containers: dict[str, None] = {}  # as they are listed
        self._summary = ""  # of them

    def body(self) -> Iterable[Widget]:
        per = "" if self._view.session.capture else "/s"
        columns = [
            Column("NIC", 9, 16, give=0.2),
            *([Column("driver", 6, 12, give=0.2)] if self._roomy else []),
            *(Column(f"{name}{per}", 6, 6, right=True) for name in ("rx", "tx", "lost")),
            Column("link", 4, 12, give=0.01),
            Column("MTU", 4, 5, right=True, give=0.01),
            Column("worst finding", 13, 90),
        ]
        rows = Rows(columns, clicks=1)
        rows.styles.height = len(self._options) + 1
        yield rows
        yield Static(id="about")

    def on_mount(self) -> None:
        session = self._view.session
        if session.live:
            ports = frozenset(nic.name for nic in live_ports(session.host))
            needs = Needs(ports, ports if len(ports) <= _DRIVERS_ASKED else frozenset())
            self._reading.enter_context(session.monitor.subscribe(lambda: needs))
        self._draw()
        self.query_one(Rows).point_at(self._view.nic or ALL)
        self.set_interval(0.25, self._draw)

    def on_unmount(self) -> None:
        self._reading.close()

    def _draw(self) -> None:
        view = self._view
        if (drawn := (id(view.frame), view.findings)) == self._drawn:
            return
        self._drawn, self._worst = drawn, _worst(view)
        (frame, lost), rows = _figures(view), self.query_one(Rows)
        lines = [self._line(key, view.shown_host.find_nic(key), frame, lost) for key in self._options]
        lines += self._container_lines(frame, lost)
        rows.styles.height = min(len(lines) + 1, int(_TALLEST * self.app.size.height))
        rows.show(lines)
        self.on_rows_pointed()

    def _container_lines(self, frame: Frame | None, lost: Mapping[str, float]) -> Iterator[Line]:
        names = _container_names(self._view)
        if not (names or self._containers):
            return
        losing = sorted(filter(lost.get, names), key=lambda name: -lost[name])
        loss = f", with loss on {listed(losing, 3)}" if losing else ""
        self._summary = f"{containers_counted(len(names))}{loss}"
        yield self._folding_line(names, frame, sum(lost[name] for name in losing))
        if self._is_unfolded:
            self._list_containers(names, losing)
            there = set(names)
            yield from (self._container_line(n, n in there, frame, lost.get(n, 0)) for n in self._containers)

    def _list_containers(self, names: Sequence[str], losing: Sequence[str]) -> None:
        """Those that lose most lead. A newcomer goes last, and one that has gone stays for a while."""
        if not self._containers or len(self._containers) > 2 * len(names) + _MOST_GONE:
            self._containers = dict.fromkeys((*losing, *sorted(names, key=natural)))
        self._containers |= dict.fromkeys(names)

    def _folding_line(self, names: Sequence[str], frame: Frame | None, lost: float) -> Line:
        title = f"{fold_mark(self._is_unfolded)[0]}containers", "primary"
        traffic = _traffic(frame.traffic(names) if frame else None, lost)
        verdict = self._verdict(_CONTAINERS, None) if _CONTAINERS in self._worst else (self._summary, "muted")
        return Line(_CONTAINERS, (title, *self._driver(None), *traffic, _BLANK, _BLANK, verdict))

    def _container_line(self, name: str, is_there: bool, frame: Frame | None, lost: float) -> Line:
        """No tick reads its link, and its MTU is known only once it has been opened."""
        host = self._view.shown_host
        traffic = _traffic(frame.nics.get(name) if frame else None, lost)
        state = ("" if is_there else "gone", "muted"), (host.value(f"{name}/mtu") or "", "foreground")
        cells = (f" {name}", "primary"), *self._driver(host.find_nic(name)), *traffic, *state
        return Line(name, (*cells, self._verdict(name, None)))

    def _driver(self, nic: Nic | None) -> list[_Cell]:
        return [((nic.driver or nic.kind) if nic else "", "muted")] if self._roomy else []

    def _line(self, key: str, nic: Nic | None, frame: Frame | None, lost: Mapping[str, float]) -> Line:
        view = self._view
        names = [port.name for port in live_ports(view.shown_host)] if key == ALL else [key]
        rates = frame.traffic(names) if frame else None
        driver = self._driver(nic)
        if nic:
            flaps = view.moment.flaps if view.moment else view.ticker.tally.flaps
            state = _link(nic, flaps.get(key, 0)), (_mtu(view.shown_host, nic), "foreground")
        else:
            state = ("" if key == ALL else "gone", "muted"), ("", "muted")
        traffic = _traffic(rates, sum(lost.get(name, 0) for name in names))
        return Line(
            key, ((self._options[key][0], "primary"), *driver, *traffic, *state, self._verdict(key, nic))
        )

    def _verdict(self, key: str, nic: Nic | None) -> _Cell:
        """Only a port that has been checked is said to have no finding."""
        if finding := self._worst.get(key):
            mark, ink = LOOKS[finding.severity]
            return f"{mark} {finding.title}", ink
        if key != ALL and not (nic and nic.kind is NicKind.PORT and nic.up):
            return "", "muted"
        if self._view.concealed:
            return "hidden", "muted"
        unchecked = self._view.unchecked
        waits = self._view.findings is None or key in unchecked or (key == ALL and unchecked)
        return "not yet checked" if waits else "none", "muted"

    def on_rows_pointed(self) -> None:
        """The table may cut a finding short, so the whole of it is shown below."""
        key, palette = self.query_one(Rows).key or ALL, palette_of(self)
        lines = [self._about_line(key)]
        lines += [headline(self._worst[key], palette)] if key in self._worst else []
        self.query_one("#about", Static).update(Text("\n").join(lines), layout=False)

    def _about_line(self, key: str) -> Text:
        palette = palette_of(self)
        if key != _CONTAINERS:
            about = self._options.get(key, (key, "a container's or a guest's interface"))
            return Text(printable("  ".join(about)), palette.ink("muted"))
        does = hint_text(f"{{=enter}} {'folds' if self._is_unfolded else 'unfolds'} ", palette)
        return does.append(printable(self._summary), palette.ink("muted"))

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        if event.key != _CONTAINERS:
            self.answer(event.key)
            return
        self._is_unfolded, self._containers, self._drawn = not self._is_unfolded, {}, None
        self._draw()


def _about(nic: Nic, host: Host) -> tuple[str, str]:
    queues = f"  {counted(len(nic.queues), 'vector')}" if nic.queues else ""
    return nic.name, describe_nic(nic, host).partition("  ")[2] + queues


def _container_names(view: HostView) -> list[str]:
    """The frame knows of those that have come and gone since the host was surveyed."""
    host = view.shown_host
    return list(filter(host.is_container, view.frame.nics) if view.frame else host.container_names)


def _worst(view: HostView) -> dict[str, Finding]:
    containers = set(_container_names(view))

    def lines_of(finding: Finding) -> Sequence[str]:
        subject = finding.subject
        return (subject, _CONTAINERS) if subject in containers else nics_of(finding, view.shown_host)

    faults = [finding for finding in reversed(view.findings or ()) if finding.is_fault]
    return {key: finding for finding in faults for key in (ALL, *lines_of(finding))}


def _figures(view: HostView) -> tuple[Frame | None, dict[str, float]]:
    """Each NIC loses what the path counts at all of its stages or, without a path, its own drops.

    A port whose driver this frame has not read has the figures of the findings' last visit to it.
    """
    if not (frame := view.frame):
        return None, {}
    path = view.session.platform.path(view.shown_host, frame)
    lost = {} if path.checked else {name: rates.drops for name, rates in frame.nics.items()}
    for stage in path.stages:
        for each in stage.of_kind(CountKind.LOSS):
            lost[each.nic] = lost.get(each.nic, 0) + each.amount
    unread = {name for name in view.visited if name not in frame.nics or frame.nics[name].rx.partial}
    visits = {name: view.visited[name] for name in unread if not view.shown_host.is_container(name)}
    lost |= {name: max(lost.get(name, 0), rates.drops) for name, rates in visits.items()}
    return replace(frame, nics=frame.nics | visits), lost


def _traffic(rates: NicRates | None, lost: float) -> list[_Cell]:
    if rates is None:
        return [(UNKNOWN, "muted")] * 3
    packets = [(si(flow.packets), "foreground" if flow.packets else "muted") for flow in (rates.rx, rates.tx)]
    if rates.rx.partial or rates.tx.partial:
        return [*packets, (f"≥{si(lost)}", "error") if lost else (UNKNOWN, "muted")]
    return [*packets, (si(lost), "error" if lost else "muted")]


def _link(nic: Nic, changes: float) -> _Cell:
    if changes:
        return "down" if not nic.up else "flaps" if changes > 2 else "was down", "error"
    if not nic.up:
        return "down", "warning" if nic.addresses else "muted"
    return f"up {link_speed(nic.speed)}" if nic.speed else "up", "foreground"


def _mtu(host: Host, nic: Nic) -> str:
    keys = (f"{nic.name}/mtu", *(f"{name}/attr/mtu" for name in nic.interfaces))
    return next(filter(None, map(host.value, keys)), UNKNOWN)
