"""The main screen, for a live host or a recording. What the first map does not need is imported later."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.events import ScreenResume
from textual.widgets import ContentSwitcher, Input, Static

from nictune.app.ui.actions.findings import FindingActions
from nictune.app.ui.jobs import Job, attempt, start, tell
from nictune.app.ui.keymap import key_hint
from nictune.app.ui.panes.base import COMMON_KEYS, Pane
from nictune.app.ui.panes.map import MapPane
from nictune.app.ui.panes.tabs import TABS, pane_of
from nictune.app.ui.view import HostView
from nictune.app.workflows.change.proposals import add
from nictune.app.workflows.change.undo import last_change
from nictune.app.workflows.host.activity import EXPERIMENTS, Task
from nictune.app.workflows.host.drift import OutsideNews
from nictune.app.workflows.host.monitor import Needs, joined
from nictune.app.workflows.host.session import Session, replay_session
from nictune.core.display.text import printable
from nictune.widgets.findings import FindingStrip
from nictune.widgets.keyhints import named_key
from nictune.widgets.navigation import Footer, TabRow
from nictune.widgets.palette import palette_of
from nictune.widgets.preview import Preview
from nictune.widgets.status import StatusBar
from nictune.widgets.timeline import Timeline

from . import status_line
from .timed import TimedScreen

if TYPE_CHECKING:
    from nictune.app.ui.actions.apply import ApplyActions
    from nictune.app.ui.actions.experiments import Experiments
    from nictune.app.ui.panes.compare import ComparePane

_IN_A_FIELD = {"=esc": "leave the field"}  # it takes the letters
_ANSWERS = ("preset", "fix", "findings", "tune", "map.report", "path.report", "report")


class _Panes(ContentSwitcher):
    BLANK = True  # it shows only its parts, which spares Textual the styling of every line


class HostScreen(TimedScreen):
    BLANK = True
    AUTO_FOCUS = "DraggableHeatmap"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-medium"), (42, "-tall")]  # noqa: RUF012
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (116, "-broad")]  # noqa: RUF012
    BINDING_GROUP_TITLE = "Everywhere"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("p", "preset", "stage a placement for the NIC on show", "menu('preset')"),
        named_key("f", "fix", "stage the fix for the finding under the map"),
        named_key("F", "findings", "list the findings, with evidence and reasons"),
        named_key("a", "apply", "run the staged commands, after asking"),
        named_key("d", "discard", "discard what is staged"),
        named_key("u", "undo", "undo the last apply"),
        named_key("U", "undo_all", "undo every change that is still in force", "undo(True)"),
        named_key(
            "o", "options", "options: irqbalance and XPS on Linux; now or next boot on AIX", "menu('options')"
        ),
        named_key("e", "export", "export a profile, boot script or unit; open a profile", "menu('export')"),
        named_key("R", "restage", "stage drifted values again"),
        named_key("K", "keep_drift", "let drifted values stand"),
        named_key("l", "load", "start or stop the load"),
        named_key("s", "snapshot", "record a snapshot, or stop the recording"),
        named_key("V", "before_after", "snapshot, apply, snapshot and compare, under one load"),
        named_key("c", "compare", "compare two snapshots", "tab('compare')"),
        named_key(
            "T",
            "trial",
            "try the staged changes and give a verdict, or stop",
            "experiment('trial')",
        ),
        named_key("S", "sweep", "sweep one or two things, or stop", "experiment('sweep')"),
        named_key("O", "tune", "search for the best settings, or stop", "experiment('search')"),
        named_key("B", "browse", "browse saved snapshots, trials and sweeps"),
        named_key("n", "nic", "choose the NIC", "menu('nic')"),
        named_key("z", "pause", "pause the picture, or return from the past"),
        named_key("plus,equals_sign", "slower", "a longer interval", "interval(1)"),
        named_key("minus", "faster", "a shorter interval", "interval(-1)"),
        named_key("r", "refresh", "read every setting afresh", "refresh_host"),
        named_key("ctrl+r", "reboot", "reboot a demo host: only next-boot values last"),
        *(
            named_key(str(n), f"{name}_tab", f"the {name} tab", f"tab('{name}')")
            for n, name in enumerate(TABS, 1)
        ),
        named_key("q", "quit", "quit", "leave"),
    ]

    _has_asked_for_site = False

    def __init__(self, session: Session, concealed: bool = False) -> None:
        super().__init__(classes=self._size_classes())
        self.view = HostView(session, self._redraw, concealed)
        self.pane: Pane = MapPane(self.view, "map")  # the open one
        self._panes: dict[str, Pane] = {"map": self.pane}
        self.view.ticker.listen(self.view.add_frame)
        self._findings = FindingActions(self.view, self._needs)
        self._news = OutsideNews(session)
        self._dialog_job, self._reading = Job(self), Job(self)
        self._status, self._tabs, self._strip = StatusBar(), TabRow(list(TABS)), FindingStrip()
        self._banner, self._plan, self._footer = Static(id="alert"), Preview(), Footer()
        self._opening, self._was_suspended = asyncio.Lock(), False

    def _size_classes(self) -> str:
        """Textual would set them only after styling and laying out everything once without."""
        axes = zip(self.app.size, (self.HORIZONTAL_BREAKPOINTS, self.VERTICAL_BREAKPOINTS), strict=True)
        return " ".join(max(step for step in steps or () if step[0] <= size)[1] for size, steps in axes)

    @cached_property
    def _apply(self) -> "ApplyActions":
        from nictune.app.ui.actions.apply import ApplyActions

        return ApplyActions(self, self.view)

    @cached_property
    def _experiments(self) -> "Experiments":
        from nictune.app.ui.actions.experiments import Experiments

        return Experiments(self, self.view, self._apply, lambda: self.action_tab("results"))

    def compose(self) -> ComposeResult:
        yield self._status
        yield self._tabs
        yield _Panes(self.pane, initial="map")
        yield self._strip
        yield self._banner
        yield self._plan
        yield Timeline(lambda: self.view.history.events)
        yield self._footer

    def on_mount(self) -> None:
        self._redraw()
        self.app.theme_changed_signal.subscribe(self, lambda _: self._redraw())
        self.run_worker(self.view.follow(), group="follow")
        if not self.view.host.topology.cpus:  # a port's pasted counters make no map
            self.call_after_refresh(self.action_tab, "counters")
        if self.view.session.sudo_would_show_more or self.view.session.standing():
            self._converse(self._apply.offer_recovery)

    def on_screen_suspend(self) -> None:
        self._was_suspended = True

    def on_screen_resume(self, event: ScreenResume) -> None:
        event.refresh_styles &= self._was_suspended  # at first they are fresh

    async def on_unmount(self) -> None:
        self.app.theme_changed_signal.unsubscribe(self)  # or it holds this screen, with all its frames
        await self.view.activity.stop(*Task)  # a signal or a lost terminal does not go past `_leave`

    def _needs(self) -> Needs:
        """The map keeps its history, whichever tab is open."""
        return joined(pane.needs() for pane in {self._panes["map"], self.pane} if self._is_up)

    @property
    def _is_up(self) -> bool:
        """A job may report while the screen is being taken apart."""
        return (
            self.is_attached and not self._pruning and self.app.is_running and self in self.app.screen_stack
        )

    def _redraw(self) -> None:
        if not self._is_up:
            return
        view = self.view
        if view.staged.wanted and not self._has_asked_for_site:
            self._has_asked_for_site = True
            self.run_worker(view.learn_site(), group="site")
        self._findings.show(self._strip)  # first, since it may turn to another NIC
        self._strip.display = self.pane.JUDGED and not view.concealed
        self._status.show(status_line.identity(view), status_line.activity(view))
        self._tabs.show(self.pane.id or "", status_line.watched(view, palette_of(self)))
        banner, alert = self._banner, status_line.alert(view)
        alert = Text(printable(alert)) if isinstance(alert, str) else alert
        if banner.content != alert:
            banner.update(alert)
        banner.display = bool(alert)
        banner.set_class(bool(view.ticker.stale), "-grave")
        proposal, problem = view.proposal()
        self._plan.display = self.pane.STAGES and not view.playhead.is_past
        self._plan.show(proposal.plan, problem, status_line.outcome(view), not view.concealed)
        self._show_timeline()
        self.pane.show()
        if news := self._news.take():
            tell(news, "warning")
        self._show_keys()

    def _show_keys(self) -> None:
        owners = type(self), *self.pane.KEYED_PARTS, type(self.pane)
        keys = _IN_A_FIELD if isinstance(self.focused, Input) else self.pane.footer_keys() or COMMON_KEYS
        hidden = _ANSWERS if self.view.concealed else ()
        self._footer.show([key_hint(n, words, *owners) for n, words in keys.items() if n not in hidden])

    def on_descendant_focus(self) -> None:
        if self._is_up:
            self._show_keys()

    def _converse(self, conversation: Callable[[], Awaitable[object]], any_time: bool = False) -> None:
        """Most are about the host as it is, so they bring the present back first."""
        if not any_time:
            self.view.playhead.to_present()
        self._dialog_job.start_if_idle(conversation)

    async def action_tab(self, name: str) -> None:
        if name == "map" and not self.view.host.topology.cpus:
            tell("There is no map, as this file tells nothing of the host's CPUs.")
            name = "counters"
        switcher = self.query_one(ContentSwitcher)
        async with self._opening:  # a click and a job may open a tab at the same time
            if name not in self._panes:
                await switcher.add_content(pane := pane_of(name)(self.view, name))
                self._panes[name] = pane
        switcher.current, self.pane = name, self._panes[name]
        if not self.pane.TIMED:
            self.view.playhead.to_present()
        self.pane.enter()
        self._redraw()

    async def on_load_pane_started(self) -> None:
        await self.action_tab("map")

    def on_compare_pane_replay(self, event: "ComparePane.Replay") -> None:
        self.app.push_screen(HostScreen(replay_session(event.snapshot), self.view.concealed))

    def action_fix(self) -> None:
        """A fix is staged only while the strip shows it."""
        if not (self.pane.JUDGED and self._findings.stage_top()):
            self.action_findings()

    def action_findings(self) -> None:
        async def choose() -> None:
            if await self._findings.choose() and not self.pane.STAGES:
                await self.action_tab("map")

        self._converse(choose, any_time=True)

    def action_reasons(self) -> None:
        from nictune.app.ui.actions.reasons import ask_kernel

        self._converse(lambda: ask_kernel(self.view, palette_of(self), self._apply.become_root))

    def action_apply(self) -> None:
        self._converse(self._apply.apply)

    def action_undo(self, everything: bool = False) -> None:
        session = self.view.session
        self._converse(lambda: self._apply.undo(session.standing() if everything else last_change(session)))

    def action_reboot(self) -> None:
        self._converse(self._apply.reboot_demo)

    def action_discard(self) -> None:
        self.view.stage(self.view.staged.without(self.view.staged.wanted))

    def action_menu(self, name: str) -> None:
        from nictune.app.ui.actions.menus import MENUS

        self._converse(lambda: MENUS[name](self.view), any_time=name == "nic")

    def action_restage(self) -> None:
        with attempt():
            drifted = {drift.key: drift.ours for drift in self.view.drift}
            self.view.stage(add(self.view.session, self.view.staged, drifted))

    def action_keep_drift(self) -> None:
        self.view.accept_drift()

    async def action_load(self) -> None:
        from nictune.app.ui.actions.load import start_or_stop_load

        self.view.playhead.to_present()
        with attempt():
            await start_or_stop_load(self, self.view)

    def action_snapshot(self) -> None:
        from nictune.app.ui.actions.load import snapshot

        if self.view.moment and not self.view.activity.is_running(Task.RECORDING):
            self.action_save_stretch()
        else:
            self._converse(lambda: snapshot(self, self.view))

    def action_before_after(self) -> None:
        from nictune.app.ui.actions.load import before_and_after

        self._converse(lambda: before_and_after(self, self.view, self._apply))

    def action_experiment(self, task: str) -> None:
        async def run() -> None:
            if task == Task.SEARCH:
                self.view.require_answers("the search is held back")
            await self._experiments.start_or_stop(Task(task))

        self.view.playhead.to_present()
        start(self, run)

    def action_browse(self) -> None:
        self._converse(self._browse)

    async def _browse(self) -> None:
        from nictune.app.files.snapshots import load
        from nictune.app.ui.dialogs.saved_files import Browser
        from nictune.app.ui.panes.compare import ComparePane
        from nictune.core.measure.snapshot import Snapshot

        if not (paths := await Browser().ask()):
            return
        if len(paths) == 2:
            await self.action_tab("compare")
            self.query_one(ComparePane).choose(*paths)
        elif isinstance(saved := load(paths[0]), Snapshot):
            self.app.push_screen(HostScreen(replay_session(saved), self.view.concealed))
        else:
            self.view.activity.require_no(*EXPERIMENTS)
            self.view.show_results(saved)
            await self.action_tab("results")

    def action_pause(self) -> None:
        self.view.toggle_pause()

    def action_interval(self, by: int) -> None:
        self.view.step_interval(by)

    def action_refresh_host(self) -> None:
        self._reading.start_if_idle(self.view.read_afresh)

    def action_leave(self) -> None:
        self._converse(self._leave)

    async def wind_up(self) -> bool:
        """Whatever runs on the host is ended. False means that the user would rather stay."""
        await self.view.activity.stop(*EXPERIMENTS, Task.RECORDING)  # a before-and-after applies, too
        if not (await self._experiments.may_leave() and await self._apply.may_leave()):
            return False
        await self.view.activity.stop(Task.LOAD)
        return True

    async def _leave(self) -> None:
        if not await self.wind_up():
            return
        if sum(isinstance(screen, HostScreen) for screen in self.app.screen_stack) > 1:
            self.app.pop_screen()
        else:
            self.app.exit()
