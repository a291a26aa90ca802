"""How a simulated command fails."""

from collections.abc import Sequence

Words = Sequence[str]  # a command's arguments


class Failure(Exception):
    def __init__(self, output: str, status: int = 1) -> None:
        super().__init__(output)
        self.output, self.status = output, status


def not_simulated(tool: str, arguments: Words) -> Failure:
    """The real tool may well accept these arguments, so none of its own messages would be true."""
    return Failure(f"{tool}: not simulated on a demo host: {' '.join(arguments)}")
