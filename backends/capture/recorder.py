"""Keeping all that a host answers, to become a capture."""

from collections.abc import Sequence

from nictune.backends.transports.base import Passive, Transport
from nictune.backends.transports.requests import UNRECORDED, Answers, Request


class RecordingTransport(Passive):
    """It sits under the platform, so a capture holds whatever that platform will ask of it."""

    def __init__(self, live: Transport) -> None:
        super().__init__(read_only=True)
        self._live, self.heard = live, Answers()
        self.access, self.simulated, self.partial = live.access, live.simulated, live.partial

    async def ask(self, requests: Sequence[Request]) -> Answers:
        answers = await self._live.ask(requests)
        self.heard.files |= answers.files
        self.heard.paths |= answers.paths
        self.heard.links |= answers.links
        self.heard.replies |= {run: reply for run, reply in answers.replies.items() if reply != UNRECORDED}
        return answers
