"""A captured host behind the same seam as a live one."""

from collections.abc import Mapping, Sequence

from nictune.backends.transports.base import Passive
from nictune.backends.transports.requests import UNRECORDED, Answers, Find, Read, Reply, Request
from nictune.core.change.command import Run
from nictune.core.errors import CannotWrite

from .manifest import Manifest
from .tree import Tree

Replies = Mapping[tuple[str, ...], Reply]  # by argv


class CaptureTransport(Passive):
    refusal = "this is a capture"
    recorded = True

    def __init__(self, tree: Tree, replies: Replies, about: Manifest) -> None:
        super().__init__(read_only=True)
        self._tree, self._replies = tree, replies
        self.taken, self.simulated = about.taken, about.simulated
        self.partial, self.gaps = about.partial, about.gaps

    def require_writable(self) -> None:
        raise CannotWrite("This is a capture.", "Connect to the host itself to change or load it.")

    async def ask(self, requests: Sequence[Request]) -> Answers:
        answers = Answers()
        for request in dict.fromkeys(requests):
            if isinstance(request, Run):
                answers.replies[request] = self._replies.get(request.argv, UNRECORDED)
                continue
            for path in self._tree.glob(request.pattern):
                if isinstance(request, Find):
                    answers.paths.add(path)
                elif isinstance(request, Read):
                    if text := self._tree.text(path):
                        answers.files[path] = text
                elif folder := self._tree.real_folder(path):
                    answers.links[path] = folder
        return answers
