"""A ProxyCommand as our own child, whose questions go to the user and whose complaints can be quoted."""

import asyncio
import json
import os
import re
import shutil
import socket
import sys
import tempfile
from collections import deque
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

from nictune.backends.transports.credentials import Credentials
from nictune.core.display.text import printable
from nictune.core.errors import HostError

from .answers import is_password
from .route import Route

_ASKPASS = Path(__file__).with_name("askpass.sh")
_LONGEST_FOLDER = 60  # a socket's whole path holds about 100 bytes
_END_SECONDS = 2
_PASSPHRASE = re.compile(r"Enter passphrase for ")
_YES_OR_NO = re.compile(r"\s*\(yes/no[^()]*\)\?\s*$")
# Standard input is a pipe to which we never write, so it ends when we do, however that comes about.
# Standard output is the socket, which the proxy also reads.
_WRAPPER = """
    exec 3<&0
    {
        trap '' TERM; read -r nothing <&3
        kill -s TERM 0; rm -rf "$2"; sleep 1; kill -s KILL $$
    } >/dev/null 2>&1 &
    exec "$0" -c "exec $1" <&1 3<&-"""


class Proxy:
    def __init__(self, route: Route, credentials: Credentials) -> None:
        self._route, self._credentials = route, credentials
        self._title = f"proxy for {route.target.host}"
        self._said = deque[str](maxlen=3)
        self._secrets: set[str] = set()  # the names of those that it was given
        self._unanswered = ""
        self._asking: set[asyncio.Task[None]] = set()

    async def start(self, stack: AsyncExitStack) -> socket.socket:
        """The proxy ends with `stack`, or with this process."""
        if not os.access(_ASKPASS, os.X_OK):
            raise HostError(f"A ProxyCommand needs {_ASKPASS}, which cannot be run.", "Make it executable.")
        parent = tempfile.gettempdir()
        folder = tempfile.mkdtemp(prefix="nictune-", dir=parent if len(parent) < _LONGEST_FOLDER else "/tmp")
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.callback((await asyncio.start_unix_server(self._hear_question, f"{folder}/ask")).close)
        ours, theirs = socket.socketpair()
        stack.enter_context(ours)
        with theirs:
            await self._spawn(theirs, folder, stack)
        return await _passed(ours) if self._route.on("proxyusefdpass") else ours

    async def _spawn(self, end: socket.socket, folder: str, stack: AsyncExitStack) -> None:
        command = self._route.expand(self._route.get("proxycommand"))
        # A session of its own: we restore a host through it after Ctrl-C or a hangup has hit our group.
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _WRAPPER, os.environ.get("SHELL") or "/bin/sh", command, folder),
            stdin=asyncio.subprocess.PIPE,
            stdout=end.fileno(),
            stderr=asyncio.subprocess.PIPE,
            env=_environment(f"{folder}/ask"),
            start_new_session=True,
        )
        assert process.stderr
        stack.push_async_callback(self._end, process, asyncio.create_task(self._listen(process.stderr)))

    async def _listen(self, errors: asyncio.StreamReader) -> None:
        while not errors.at_eof():
            with suppress(ValueError):  # a line too long to be worth quoting
                if line := (await errors.readline()).decode(errors="replace").strip():
                    self._said.append(line)

    async def _end(self, process: asyncio.subprocess.Process, listening: asyncio.Task[None]) -> None:
        assert process.stdin
        process.stdin.close()
        tasks = [listening, asyncio.create_task(process.wait())]
        for question in self._asking:
            question.cancel()
        await asyncio.wait(tasks, timeout=_END_SECONDS)
        for task in tasks:
            task.cancel()

    def _hear_question(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._asking.add(asyncio.create_task(self._serve(reader, writer)))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Hanging up without a reply ends the proxy. Only a locked key can be passed over in safety."""
        with closing(writer), suppress(OSError, ValueError):
            kind, prompt = json.loads(await reader.readline())
            answer = await self._answer(kind, prompt.strip())
            if answer is not None or _PASSPHRASE.match(prompt):
                writer.write(f"{json.dumps(answer)}\n".encode())
            else:
                self._unanswered = prompt.strip()

    async def _answer(self, kind: str, prompt: str) -> str | None:
        if kind == "none":  # a notice, such as to touch a key
            return ""
        if kind == "confirm" or _YES_OR_NO.search(prompt):
            lines = _YES_OR_NO.sub("?", prompt).splitlines()
            return "yes" if await self._credentials.confirm(self._title, lines) else None
        if not (_PASSPHRASE.match(prompt) or is_password(re.sub(r"^\(\S+\) ", "", prompt))):
            return await self._credentials.answer(self._title, prompt, hidden=True) or None
        # A prompt that names its account holds for every host behind that proxy; another may be anyone's.
        command = self._route.get("proxycommand")
        name = f"{command if '@' in prompt else self._route.expand(command)}\n{prompt}"
        if name in self._secrets:  # being asked again means that it was wrong
            self._credentials.forget(name)
            prompt = f"That was refused.\n{prompt}"
        self._secrets.add(name)
        return await self._credentials.secret(name, self._title, prompt)

    @property
    def last_words(self) -> str:
        """The text is complete once the proxy has ended."""
        return printable(" ".join(self._said)).rstrip(".")

    def refusal(self) -> HostError | None:
        """The proxy's own login may have failed, which reconnecting must not repeat."""
        proxy = f"The ProxyCommand for {self._route.target.host}"
        if self._unanswered:
            asked = f'{proxy} asks "{printable(self._unanswered.splitlines()[-1])}"'
            if self._credentials.prompter is None:
                return HostError(f"{asked}, and there is nobody to ask.", "Use a key or an agent for it.")
            return HostError(f"{asked}, and got no answer.")
        last = self._said[-1].lower() if self._said else ""
        if "permission denied" in last or "too many authentication failures" in self.last_words.lower():
            for name in self._secrets:
                self._credentials.forget(name)
            return HostError(f"{proxy} was refused: {self.last_words}.", "Check its user name and its key.")
        return None


def _environment(questions: str) -> dict[str, str]:
    """Without a terminal, ssh of every age uses SSH_ASKPASS if DISPLAY is set.

    SSH_ASKPASS_REQUIRE would also take the question from sshpass, which gives ssh a terminal.
    """
    inherited = {name: value for name, value in os.environ.items() if name != "SSH_ASKPASS_REQUIRE"}
    return inherited | {
        "DISPLAY": os.environ.get("DISPLAY") or "none",
        "SSH_ASKPASS": str(_ASKPASS),
        "NICTUNE_ASKPASS": questions,
        "NICTUNE_PYTHON": sys.executable,
    }


async def _passed(channel: socket.socket) -> socket.socket:
    """With ProxyUseFdpass, the proxy hands over a connected socket and leaves."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(channel, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(channel)
    if not (descriptors := socket.recv_fds(channel, 1, 1)[1]):
        raise OSError("it passed no socket")
    return socket.socket(fileno=descriptors[0])
