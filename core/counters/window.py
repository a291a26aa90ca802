"""The latest frames that lie wholly after the last change."""

from .frame import Frame

JITTER = 0.1  # seconds by which a tick may come early


class FrameWindow:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._straddling = False  # the next frame began before the change
        self.frames: list[Frame] = []

    def restart(self, skip_next: bool = True) -> None:
        self.frames, self._straddling = [], self._straddling or skip_next

    def add(self, frame: Frame) -> bool:
        """False means that the frame spans a change, and was left out."""
        if self._straddling:
            self._straddling = False
            return False
        self.frames = [*(old for old in self.frames if old.at < frame.at), frame]
        self.frames = self.last(self._seconds)
        return True

    def first(self, seconds: float) -> list[Frame]:
        """As few frames are taken as cover `seconds`."""
        start = self.frames[0].at - self.frames[0].seconds
        return [frame for frame in self.frames if frame.at - frame.seconds - start < seconds - JITTER]

    def last(self, seconds: float) -> list[Frame]:
        """As few frames are taken as cover `seconds`."""
        return [frame for frame in self.frames if self.frames[-1].at - frame.at < seconds - JITTER]
