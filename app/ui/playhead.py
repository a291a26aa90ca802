"""Which moment of a history is on show. A live host's past and a replay are moved through alike."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nictune.app.workflows.host.history import History
from nictune.app.workflows.host.session import Session
from nictune.core.errors import InputError
from nictune.core.history.stretch import Stretch, around

if TYPE_CHECKING:
    from nictune.app.workflows.host.moment import Moment


class Playhead:
    def __init__(self, session: Session, history: History, changed: Callable[[], None]) -> None:
        self._session, self._history, self._changed = session, history, changed
        self.moment: Moment | None = None  # None is the present, which a replay does not have
        self.playing = session.recording is not None
        self._mark: float | None = None
        self._paused_at: int | None = None

    @property
    def is_past(self) -> bool:
        """The host is live, and no longer as it is shown."""
        return self.moment is not None and self._session.live

    @property
    def known(self) -> Stretch:
        if known := self._history.known:
            return known
        cause = "A capture is one reading" if self._session.capture else "Nothing has been read yet"
        raise InputError(self._history.problem or f"{cause}, so there is no history.")

    @property
    def marked(self) -> Stretch | None:
        """It runs from the mark to what is on show."""
        if self._mark is None:
            return None
        return Stretch(*sorted((self._mark, self.moment.time if self.moment else self.known.end)))

    def stretch(self, at_present: float) -> Stretch:
        """Unless one is marked, it surrounds a still moment on show, or is the last `at_present` seconds."""
        known = self.known
        if marked := self.marked:
            return marked.within(known)
        if self.moment and not self.playing:
            return around(self.moment.time, self._history.events).within(known)
        if self._paused_at is not None:
            return around(self._time_of(self._paused_at), self._history.events).within(known)
        return known if self.moment else Stretch(known.end - at_present, known.end).within(known)

    def _here(self) -> int:
        newest = self._history.number_at(self.known.end)
        if self.moment:
            return self.moment.number
        return newest if self._paused_at is None else self._paused_at

    def _show(self, number: int) -> None:
        from nictune.app.workflows.host.moment import moment_at

        numbers = self._history.numbers
        number = max(numbers.start, min(number, numbers.stop - 1))
        try:
            if not self.moment or self.moment.number != number:
                self.moment = moment_at(self._history, number, self._session.platform, self.moment)
        except InputError:
            self.playing = False  # a replay stops before a damaged frame
            raise
        finally:
            self._changed()

    def play_on(self) -> None:
        """A replay begins again when it has ended."""
        if self.playing and self._history.known:
            self._show((self.moment.number + 1 if self.moment else 0) % len(self._history.numbers))

    def go_to(self, number: int) -> None:
        """Beyond a live host's last frame lies the present."""
        self.playing = False
        if self._session.live and number >= self._history.numbers.stop:
            self.to_present()
        else:
            self._show(number)

    def go_to_time(self, time: float) -> None:
        self.go_to(self._history.number_at(min(time, self.known.end)))

    def step(self, frames: int) -> None:
        self.go_to(self._here() + frames)

    def jump(self, seconds: float) -> None:
        here = self._here()
        time = self._time_of(here) + seconds
        there = self._history.numbers.stop if time > self.known.end else self._history.number_at(time)
        self.go_to(there if there != here else here + (1 if seconds > 0 else -1))  # across a gap

    def _time_of(self, number: int) -> float:
        return self._history.time(max(number, self._history.numbers.start))

    def to_event(self, by: int) -> None:
        here, history = self._here(), self._history
        numbers = (history.number_at(event.best_seen) for event in history.events)
        ahead = [number for number in numbers if (number - here) * by > 0]
        if not ahead and not (by > 0 and self.is_past):
            raise InputError(f"There is no {'later' if by > 0 else 'earlier'} event.")
        self.go_to(min(ahead, key=lambda number: abs(number - here), default=history.numbers.stop))

    def to_present(self) -> None:
        if self.is_past:
            self.moment = self._mark = None
            self._changed()

    def note_pause(self, paused: bool) -> None:
        """Steps then begin at the frame that the pause holds."""
        numbers = self._history.numbers
        self._paused_at = numbers[-1] if paused and numbers else None

    def toggle_play(self) -> None:
        self.playing = not self.playing
        self._changed()

    def toggle_mark(self) -> None:
        here = self._here()
        self._mark = self._time_of(here) if self._mark is None else None
        self.go_to(here)
