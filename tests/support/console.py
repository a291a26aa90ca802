"""Drives the console as a user would: by keys and mouse events, finding things by what is on the screen."""

import asyncio
from contextlib import asynccontextmanager

from textual import events

from nictune.app.ui.app import Console
from nictune.app.ui.dialogs.base import Form, Question
from nictune.app.ui.dialogs.plan import PlanProgress
from nictune.app.ui.screens.host import HostScreen
from nictune.app.workflows.host.activity import RunPhase
from nictune.app.workflows.host.session import open_session
from nictune.app.workflows.teaching.course import begin_lesson
from nictune.backends.connection import Options
from nictune.widgets.preview import Preview
from tests.support.demo_host import has_reached
from tests.support.on_map import OnMap


class Driver(OnMap):
    def __init__(self, app, pilot, session):
        self.app, self.pilot, self.session = app, pilot, session

    @property
    def host_screen(self):
        return [screen for screen in self.app.screen_stack if isinstance(screen, HostScreen)][-1]

    @property
    def view(self):
        return self.host_screen.view

    @property
    def previewed(self):
        return list(self.host_screen.query_one(Preview).plan.lines)

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def messages(self):
        return [str(note.message) for note in self.app._notifications]

    async def until(self, condition, seconds=60):
        deadline = asyncio.get_running_loop().time() + seconds
        while not (found := condition()):
            assert self.app.is_running, "the console has ended"
            assert asyncio.get_running_loop().time() < deadline, f"{self.text}\n{self.messages}"
            await asyncio.sleep(0.02)
        return found

    async def sees(self, text, seconds=60):
        await self.until(lambda: text in self.text, seconds)

    async def is_told(self, text):
        await self.until(lambda: any(text in message for message in self.messages))

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause()

    async def type(self, text):
        await self.press(*text)

    async def dialog(self, kind):
        await self.until(lambda: isinstance(self.app.screen, kind) and self.app.screen.is_mounted)
        await self.pilot.pause()
        return self.app.screen

    def where(self, text):
        """The screen position of the first line that holds `text`."""
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        return line.index(text), y

    async def mouse(self, kind, at):
        """Through the app, as a terminal's events come, so that a release is followed by a click."""
        x, y = at
        self.app.post_message(kind(None, x, y, 0, 0, 1, False, False, False, screen_x=x, screen_y=y))
        await self.pilot.pause()

    async def click(self, at):
        await self.mouse(events.MouseDown, at)
        await self.mouse(events.MouseUp, at)

    async def drag(self, start, end):
        await self.mouse(events.MouseDown, start)
        await self.mouse(events.MouseMove, end)
        await self.mouse(events.MouseUp, end)

    async def confirm(self, answer="y"):
        """Say yes to the plan on show, and wait for it to end."""
        await self.dialog(Question)
        return await self.outcome_of(lambda: self.press(answer))

    async def outcome_of(self, say_yes):
        """The plan's effect is returned, or else the sheet of its trouble, closed. Both have a `verdict`."""
        view, screen = self.view, self.host_screen
        earlier = view.effect

        def ended():
            top = self.app.screen_stack[-1] if self.app.screen_stack else screen
            if isinstance(top, PlanProgress):
                return top.verdict and top
            effect = view.effect
            return effect and not (earlier and effect.values is earlier.values) and effect

        await say_yes()
        if isinstance(outcome := await self.until(ended, 150), PlanProgress):
            await self.press("enter")
        elif self.app.is_running and not self.app._exit:
            await self.pilot.pause()
        return outcome

    async def apply(self):
        await self.press("a")
        return await self.confirm()

    def stall_at(self, monkeypatch, part, phase=RunPhase.RECORDING):
        """A demo's time stands still for good once an experiment gets that far."""
        sleep = self.session.clock.sleep

        async def stalling(seconds):
            if (progress := self.view.activity.experiment) and has_reached(progress, part, phase):
                await asyncio.Event().wait()
            await sleep(seconds)

        monkeypatch.setattr(self.session.clock, "sleep", stalling)

    async def fill_load(self, **texts):
        """The form is filled in, and the map is then back on show."""
        await self.press("5")
        for name, text in texts.items():
            self.host_screen.query_one(f"#{name}").value = text
        await self.press("escape", "1")

    async def snapshot(self, label, seconds):
        await self.press("s")
        await self.dialog(Form)
        await self.press(*label, "tab", *str(seconds), "enter")
        await self.until(lambda: any(message.endswith(f"-{label}.json") for message in self.messages))


@asynccontextmanager
async def console(target="demo:server", size=(120, 36), lesson=None, looks=None, **options):
    """A demo's time passes only when a workflow waits, or by `elapse`."""
    async with open_session(target, Options(hurry=True, **options)) as session:
        app = Console(
            session,
            await begin_lesson(session, lesson) if lesson else None,
            looks,
            session.connection.options,
        )
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            yield Driver(app, pilot, session)


async def elapse(ui, seconds=1):
    """Let a demo's time pass, and wait for the console to draw a frame of it."""
    await ui.until(lambda: ui.session.monitor.latest)
    last = ui.view.frames[-1] if ui.view.frames else None
    await ui.session.clock.sleep(seconds)
    await ui.until(lambda: ui.view.frames and ui.view.frames[-1] is not last)
    await ui.pilot.pause()
