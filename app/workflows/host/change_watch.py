"""Setting the frames that follow an apply or an undo beside those that came before it."""

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.counters.window import FrameWindow
from nictune.core.host.host import Host
from nictune.core.host.keys import is_boot_key

from .activity import Task
from .session import Session

if TYPE_CHECKING:
    from nictune.core.change.effect import Effect

_MEAN_SECONDS = 3  # on either side of the change
_FOLLOWED_SECONDS = 6  # after which the figures stand: some counts are late, and are not read at every tick


class ChangeWatch:
    def __init__(self, session: Session, history: int) -> None:
        self._session = session
        self.effect: Effect | None = None
        self.before: Frame | None = None  # the mean of the seconds before the last change
        self._window = FrameWindow(_MEAN_SECONDS)
        self._load: object = (False, None)
        self._checked: Host | None = None
        self._to_follow = 0.0  # seconds
        self._changing = False
        self._marked: deque[tuple[int, Frame]] = deque()  # each with its number
        self._count, self._history = 0, history

    def marks(self, frames: Sequence[Frame]) -> tuple[int, ...]:
        """These positions among `frames` hold the ones during which the host was changed.

        A frame is known by its NICs' rates, which it keeps when it gives up its details.
        """
        marked = {id(frame.nics) for _, frame in self._marked}
        return tuple(at for at, frame in enumerate(frames) if id(frame.nics) in marked) if marked else ()

    def note_change(self) -> None:
        """A plan calls this once, while it holds the session's turn, so no frame can slip in between."""
        self.before = mean_frame(self._window.frames) if self._window.frames else None
        self.effect, self._changing, self._to_follow = None, True, 0
        self._window.restart()

    def follow(self, effect: "Effect") -> None:
        is_felt = any(not is_boot_key(key) for key in effect.values) or effect.left
        self.effect = effect if self.before and is_felt else replace(effect, shifts=())
        self._to_follow = _FOLLOWED_SECONDS if self.effect.shifts is None else 0

    def see(self, frame: Frame) -> None:
        self._count += 1
        if self._changing:
            self._changing = False
            self._marked.append((self._count, frame))
        while self._marked and self._marked[0][0] <= self._count - self._history:
            self._marked.popleft()
        self._notice_others()
        if self._window.add(frame) and self.effect and self.before and self._to_follow > 0:
            from nictune.core.change.effect import shifts_between

            self._to_follow -= frame.seconds
            host, path = self._session.host, self._session.platform.path
            after = mean_frame(self._window.frames)
            shifts = shifts_between(self.effect, host, self.before, after, lambda mean: path(host, mean))
            self.effect = replace(self.effect, shifts=shifts)

    def _notice_others(self) -> None:
        """What a load, an experiment or another's change does to the figures is no effect of ours."""
        activity, host = self._session.activity, self._session.host
        load = activity.is_running(Task.LOAD), activity.load
        if activity.experiment or load != self._load:
            self._load, self._to_follow = load, 0
            self._window.restart()
            if self.effect and self.effect.shifts is None:
                self.effect = replace(self.effect, shifts=())
        if self.effect and host is not self._checked:
            self._checked = host
            self.effect = self.effect if self.effect.holds_on(host) else None
