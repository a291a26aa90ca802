"""The console's main screen, for a live host or a recording."""

from collections.abc import Awaitable, Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.events import Click, ScreenResume
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Footer, Static, Tab, Tabs

from nictune.app.files.snapshots import load
from nictune.app.ui.actions import menus, save
from nictune.app.ui.actions.apply import ApplyActions
from nictune.app.ui.feed import LiveFeed, ReplayFeed
from nictune.app.ui.jobs import Job, attempt
from nictune.app.ui.panes.base import Pane
from nictune.app.ui.panes.map import MapPane
from nictune.app.ui.view import INTERVALS, HostView
from nictune.app.workflows.change.proposals import add
from nictune.app.workflows.change.undo import last_change
from nictune.app.workflows.host.session import Session, replay_session
from nictune.core.display.text import printable
from nictune.core.measure.snapshot import Snapshot
from nictune.widgets.findings import FindingStrip
from nictune.widgets.fitted import Fitted
from nictune.widgets.palette import palette_of
from nictune.widgets.preview import Preview
from nictune.widgets.status import StatusBar

from . import status_line

if TYPE_CHECKING:
    from nictune.app.ui.backstage import Backstage
    from nictune.app.ui.panes.compare import ComparePane

_TABS = ("map", "tunables", "counters", "load", "compare", "journal", "results")  # the panes' names
_PAINTING_SECONDS = 0.1  # for the first rates to reach the terminal
_LATEST_SECONDS = 2  # for the rest of the screen, if no rates come
_ROOMY_FOOTER = 100  # columns


class _LateFooter(Footer):
    """Its keys are a widget each, so they wait for the first map too."""

    due = False

    def compose(self) -> ComposeResult:
        return super().compose() if self.due else ()


class HostScreen(Screen[None]):
    AUTO_FOCUS = "DraggableHeatmap"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-medium"), (42, "-tall")]  # noqa: RUF012
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (116, "-broad")]  # noqa: RUF012
    BINDING_GROUP_TITLE = "Everywhere"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "preset", "preset", tooltip="stage a placement for the NIC on show", id="preset"),
        Binding("f", "fix", "stage the fix for the finding under the map", show=False, id="fix"),
        Binding("F", "findings", "list the findings, with evidence and reasons", show=False, id="findings"),
        Binding("a", "apply", "apply", tooltip="run the staged commands, after asking", id="apply"),
        Binding("d", "discard", "discard what is staged", show=False, id="discard"),
        Binding("u", "undo", "undo", tooltip="undo the last apply", id="undo"),
        Binding("U", "undo(True)", "undo every change that is still in force", show=False, id="undo_all"),
        Binding(
            "o",
            "options",
            "options: irqbalance and XPS on Linux; now or next boot on AIX",
            show=False,
            id="options",
        ),
        Binding(
            "e", "export", "export a profile, boot script or unit; open a profile", show=False, id="export"
        ),
        Binding("R", "restage", "stage drifted values again", show=False, id="restage"),
        Binding("K", "keep_drift", "let drifted values stand", show=False, id="keep_drift"),
        Binding("l", "tab('load')", "load", tooltip="start or stop a load", id="load"),
        Binding(
            "s", "snapshot", "snapshot", tooltip="record a snapshot, or cancel the recording", id="snapshot"
        ),
        Binding("c", "tab('compare')", "compare two snapshots", show=False, id="compare"),
        Binding(
            "T", "trial", "trial", tooltip="try the staged changes and give a verdict, or stop", id="trial"
        ),
        Binding("S", "sweep", "sweep one or two things, or stop", show=False, id="sweep"),
        Binding("O", "tune", "search for the best settings, or stop", show=False, id="tune"),
        Binding("B", "browse", "browse saved snapshots, trials and sweeps", show=False, id="browse"),
        Binding("n", "nic", "choose the NIC", show=False, id="nic"),
        Binding("z", "pause", "pause the picture", show=False, id="pause"),
        Binding("plus,equals_sign", "interval(1)", "a longer interval", show=False, id="slower"),
        Binding("minus", "interval(-1)", "a shorter interval", show=False, id="faster"),
        Binding(
            "left_square_bracket",
            "step(-1)",
            "in a replay, the frame before",
            show=False,
            id="previous_frame",
        ),
        Binding(
            "right_square_bracket", "step(1)", "in a replay, the next frame", show=False, id="next_frame"
        ),
        Binding("r", "refresh_host", "read every setting afresh", show=False, id="refresh"),
        *(
            Binding(str(n), f"tab('{name}')", f"the {name} tab", show=False, id=f"{name}_tab")
            for n, name in enumerate(_TABS, 1)
        ),
        Binding("q", "leave", "quit", show=False, id="quit"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(classes=self._size_classes())
        self.view = HostView(session, self._redraw)
        self._changing = ApplyActions(self, self.view)
        self._feed = (
            ReplayFeed(self.view, session.recording)
            if session.recording
            else LiveFeed(self.view, self._spared)
        )
        self._dialog_job = Job(self, "conversation")
        self._mounting: Awaitable[None] | None = None
        self._watched: Fitted | None = None

    def _size_classes(self) -> str:
        """Textual would set them only after styling and laying out everything once without."""
        axes = zip(self.app.size, (self.HORIZONTAL_BREAKPOINTS, self.VERTICAL_BREAKPOINTS), strict=True)
        return " ".join(max(step for step in steps or () if step[0] <= size)[1] for size, steps in axes)

    @cached_property
    def _deferred(self) -> "Backstage":
        from nictune.app.ui.backstage import Backstage

        return Backstage(self, self.view, self._changing, self.action_tab)

    async def mount_tabs(self) -> None:
        """The other tabs take longer to mount than the map to paint. Every action waits for them."""
        if self._mounting is None:
            if not self._is_up:
                return
            self._mounting = self.query_one(ContentSwitcher).mount_all(self._deferred.panes)
            footer = self.query_one(_LateFooter)
            footer.due = True
            footer.refresh(recompose=True)
            self._redraw()
        await self._mounting

    def compose(self) -> ComposeResult:
        yield StatusBar()
        with Horizontal(id="tab-row"):
            tabs = Tabs(*(Tab(name.capitalize(), id=f"tab-{name}") for name in _TABS))
            tabs.can_focus = False
            yield tabs
            yield Static(id="watched")
        yield ContentSwitcher(MapPane(self.view), initial=MapPane.NAME)
        yield FindingStrip()
        yield Static(id="alert")
        yield Preview()
        yield _LateFooter(show_command_palette=False, compact=self.app.size.width < _ROOMY_FOOTER)

    async def on_mount(self) -> None:
        self._redraw()
        self.app.theme_changed_signal.subscribe(self, lambda _: self._redraw())
        self.run_worker(self._feed.run(), group="feed")
        self._converse(self._changing.offer_recovery)
        self.set_timer(_LATEST_SECONDS, self.mount_tabs)

    def on_screen_resume(self, event: ScreenResume) -> None:
        event.refresh_styles &= self._mounting is not None  # at first they are fresh

    async def on_unmount(self) -> None:
        self.app.theme_changed_signal.unsubscribe(self)  # or it holds this screen, with all its frames
        if self._mounting:  # a signal or a lost terminal does not go past `_leave`
            await self._deferred.experiments.stop()

    def on_resize(self) -> None:
        self.query_one(Footer).compact = self.size.width < _ROOMY_FOOTER

    @property
    def pane(self) -> Pane:
        return self.query_one(f"#{self.query_one(ContentSwitcher).current}", Pane)

    def _spared(self) -> Collection[str]:
        return self.pane.spared() if self._is_up else ()

    @property
    def _is_up(self) -> bool:
        """A job may report while the screen is being taken apart."""
        return self.is_attached and self.app.is_running and self in self.app.screen_stack

    def _redraw(self) -> None:
        if not self._is_up:
            return
        view = self.view
        self.query_one(StatusBar).show(status_line.identity(view), status_line.activity(view))
        if (watched := status_line.watched(view, palette_of(self))) != self._watched:
            self._watched = watched
            self.query_one("#watched", Static).update(watched, layout=False)
        banner, alert = self.query_one("#alert", Static), Text(printable(status_line.alert(view)))
        if banner.content != alert:
            banner.update(alert)
        banner.display = bool(alert)
        banner.set_class(bool(view.stale), "-grave")
        proposal, problem = view.proposal()
        self.query_one(Preview).show(proposal.plan, problem)
        if self._mounting:
            self._deferred.advice.show(self.query_one(FindingStrip))
        elif view.frames:
            self.set_timer(_PAINTING_SECONDS, self.mount_tabs)
        self.pane.show()

    def _converse(self, conversation: Callable[[], Awaitable[object]]) -> None:
        self._dialog_job.start_if_idle(conversation)

    def action_tab(self, name: str) -> None:
        self.query_one(ContentSwitcher).current = name
        self.query_one(Tabs).active = f"tab-{name}"
        self.query_one(Preview).display = self.pane.STAGES
        self.query_one(FindingStrip).display = name == MapPane.NAME
        self.pane.enter()
        self._redraw()

    async def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        name = self.query_one(Tabs).active.removeprefix("tab-")
        if name != self.pane.NAME:
            await self.mount_tabs()
            self.action_tab(name)

    def on_load_pane_started(self) -> None:
        self.action_tab(MapPane.NAME)

    def on_compare_pane_replay(self, event: "ComparePane.Replay") -> None:
        self.app.push_screen(HostScreen(replay_session(event.snapshot)))

    async def on_click(self, event: Click) -> None:
        await self.mount_tabs()
        if event.widget is self.query_one("#watched"):
            self.action_nic()
        elif isinstance(event.widget, FindingStrip):
            self.action_findings()

    def action_fix(self) -> None:
        """A fix is staged only while the strip shows it."""
        on_show = self.pane.NAME == MapPane.NAME
        if not (on_show and self._deferred.advice.stage_top()):
            self.action_findings()

    def action_findings(self) -> None:
        async def choose() -> None:
            if await self._deferred.advice.choose() and not self.pane.STAGES:
                self.action_tab(MapPane.NAME)

        self._converse(choose)

    def action_apply(self) -> None:
        self._converse(self._changing.apply)

    def action_undo(self, everything: bool = False) -> None:
        session = self.view.session
        self._converse(
            lambda: self._changing.undo(session.standing() if everything else last_change(session))
        )

    def action_discard(self) -> None:
        self.view.stage(self.view.staged.without(self.view.staged.wanted))

    def action_preset(self) -> None:
        self._converse(lambda: menus.preset(self, self.view))

    def action_options(self) -> None:
        self._converse(lambda: menus.policy(self, self.view))

    def action_export(self) -> None:
        self._converse(lambda: save.export_or_open(self, self.view))

    def action_nic(self) -> None:
        async def choose() -> None:
            await menus.nic(self, self.view)
            self._feed.wake()

        self._converse(choose)

    def action_restage(self) -> None:
        with attempt(self):
            drifted = {drift.key: drift.ours for drift in self.view.drift}
            self.view.stage(add(self.view.session, self.view.staged, drifted))

    def action_keep_drift(self) -> None:
        self.view.accepted_drift |= {(drift.key, drift.now) for drift in self.view.drift}
        self.view.drift = []
        self._redraw()

    def action_snapshot(self) -> None:
        self._converse(self._deferred.load.snapshot)

    def action_trial(self) -> None:
        self._deferred.experiments.trial(self._deferred.load.spec_or_passive)

    def action_sweep(self) -> None:
        self._deferred.experiments.sweep(self._deferred.load.spec_or_passive)

    def action_tune(self) -> None:
        self._deferred.experiments.tune(self._deferred.load.spec_or_passive)

    def action_browse(self) -> None:
        self._converse(self._browse)

    async def _browse(self) -> None:
        from nictune.app.ui.dialogs.saved_files import Browser

        if not (paths := await self.app.push_screen_wait(Browser())):
            return
        if len(paths) == 2:
            self.action_tab("compare")
            self._deferred.compare.choose(*paths)
        elif isinstance(saved := load(paths[0]), Snapshot):
            self.app.push_screen(HostScreen(replay_session(saved)))
        else:
            self.view.require_no_experiment()
            self.view.results = saved
            self.action_tab("results")

    def action_pause(self) -> None:
        self.view.frozen = tuple(self.view.frames) if self.view.frozen is None else None
        self._redraw()

    def action_interval(self, by: int) -> None:
        self._feed.wake()
        position = INTERVALS.index(self.view.interval) + by
        self.view.interval = INTERVALS[max(0, min(len(INTERVALS) - 1, position))]
        self._redraw()

    def action_step(self, by: int) -> None:
        if isinstance(self._feed, ReplayFeed):
            self.view.frozen = ()
            self._feed.step(by)
            self._redraw()

    def action_refresh_host(self) -> None:
        self._deferred.tunables.read_afresh()

    def action_leave(self) -> None:
        self._converse(self._leave)

    async def wind_up(self) -> bool:
        """Whatever runs on the host is ended. False means that the user would rather stay."""
        await self.mount_tabs()
        await self._deferred.experiments.stop()
        if not (await self._deferred.experiments.may_leave() and await self._changing.may_leave()):
            return False
        await self._deferred.load.stop_all()
        return True

    async def _leave(self) -> None:
        if not await self.wind_up():
            return
        if sum(isinstance(screen, HostScreen) for screen in self.app.screen_stack) > 1:
            self.app.pop_screen()
        else:
            self.app.exit()
