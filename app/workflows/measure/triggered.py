"""A recording that waits for a trigger, and then also has the frames from before it."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from nictune.app.files.recording.rolling import RollingRecording
from nictune.app.files.recording.writer import Take, takes_of
from nictune.app.workflows.host.session import Session
from nictune.core.counters.frame import Frame
from nictune.core.counters.window import JITTER
from nictune.core.errors import InputError, NictuneError
from nictune.core.measure.snapshot import Firing
from nictune.core.measure.trigger import Trigger

from .tape import FileTape, clock_text

_BLIND_FRAMES = 10  # some counts are unknown in the first few


class TriggeredTape(FileTape):
    def __init__(
        self,
        session: Session,
        path: Path,
        label: str,
        seconds: float,
        note: str,
        say: Callable[[str], None],
        make_room: Callable[[], None],
        trigger: Trigger,
        before: float,
    ) -> None:
        super().__init__(session, path, label, before + seconds, note, say, make_room)
        self.waits_for, self._trigger, self._before = trigger.text, trigger, before
        self._earlier = RollingRecording(before + 2)
        self._blind_frames: int | None = 0  # None once the host has shown what the trigger needs
        self._has_warned = False

    def add(self, frame: Frame) -> None:
        if not self.waits_for:
            return super().add(frame)
        if self._last_time == 0:
            self._say(f"Waiting for {self.waits_for} on {self.session.host.name}.")
        take, host = self._take(frame), self.session.host
        path = self.session.platform.path(host, frame)
        if words := self._trigger.met(frame, host, path):
            return self._fire(take, words)
        self._check_sight(self._trigger.blindness(host, path))
        return self._hold(take)

    def _check_sight(self, blindness: str) -> None:
        """Nobody should wait a night for what cannot come."""
        if self._blind_frames is not None:
            self._blind_frames = self._blind_frames + 1 if blindness else None
        if self._blind_frames == _BLIND_FRAMES:
            cause = (
                f"The trigger {self._trigger.text} cannot fire on {self.session.host.name}, as {blindness}."
            )
            raise InputError(cause, "`nictune path` lists what is counted there.")

    def _hold(self, take: Take) -> None:
        """A full disk here costs only the frames before the trigger."""
        try:
            if self._before:
                self._earlier.add(*take[:4])
        except NictuneError as error:
            if not self._has_warned:
                self._say(f"{error.cause} Some of those before the trigger will be missing.")
            self._has_warned = True

    def _fire(self, take: Take, words: str) -> None:
        now, began = take[0], take[0] - take[1].seconds
        earlier = self._earlier.frames.between(began - self._before + 2 * JITTER, now)
        self.opening = replace(self.opening, trigger=Firing(self._trigger.text, now, words))
        self.first_host = earlier.host_at(0) if earlier else take[2]
        self.waits_for, self.count, self._backlog = "", len(earlier), takes_of(earlier)
        self._earlier = RollingRecording(0)
        self._keep(take)
        self._say(f"{clock_text(now)} The trigger has fired: {words}.")
