"""Our side of the dialogue in which a host asks for a password or a code."""

import re
from collections.abc import Sequence

from nictune.backends.transports.credentials import Credentials

from .hostkeys import KnownKeys
from .library import asyncssh
from .route import Route

_PASSWORD = re.compile(r"(.*'s |\w+ )?password( for .*)?:\s*", re.IGNORECASE)
_NOT_LASTING = re.compile("one.time|otp|token|new|current|retype", re.IGNORECASE)
_SHA1_RSA = b"ssh-rsa"


def is_password(prompt: str) -> bool:
    """A password holds for the next login too."""
    return bool(_PASSWORD.fullmatch(prompt)) and not _NOT_LASTING.search(prompt)


class LoginClient(asyncssh.SSHClient):
    """Each kind of question gets as many tries as ssh would give it, and none once the user declines."""

    def __init__(self, route: Route, credentials: Credentials, known: KnownKeys) -> None:
        self._known = known
        self.route, self.credentials = route, credentials
        # Hosts behind different jump hosts can have one address, and then their aliases tell them apart.
        self._name = f"{route.user}@{route.get('hostkeyalias') or route.hostname}:{route.port}"
        self._tries = int(route.get("numberofpasswordprompts", "3"))
        self._dialogues = self._passwords = 0
        self._notes: list[str] = []
        self.declined = False
        self.wanted_answer = False
        self.strange_key: asyncssh.SSHKey | None = None
        self.keys: Sequence[asyncssh.SSHKeyPair] = ()  # that are offered
        self.authenticating = False
        self._connection: asyncssh.SSHClientConnection | None = None

    def connection_made(self, conn: asyncssh.SSHClientConnection) -> None:
        self._connection = conn

    def begin_auth(self, username: str) -> None:
        """An sshd before 7.2 lists no signatures, and knows only SHA-1 for RSA. asyncssh would try SHA-2."""
        self.authenticating = True
        if not getattr(self._connection, "_server_sig_algs", True):
            for key in self.keys:
                if _SHA1_RSA in key.sig_algorithms:
                    key.sig_algorithms = (_SHA1_RSA,)

    def validate_host_ca_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        return key in self._known.authorities

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        """We cannot ask about a strange key from here."""
        if key in self._known.keys:
            return True
        self.strange_key = key
        return False

    def forget_password(self) -> None:
        self.credentials.forget(self._name)

    async def password_auth_requested(self) -> str | None:
        return await self._password(f"{self.route.login}'s password:")

    def kbdint_auth_requested(self) -> str | None:
        self._dialogues += 1
        return None if self.declined or self._dialogues > self._tries else ""

    async def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        self._notes += filter(None, (name.strip(), instructions.strip()))
        answers = []
        for prompt, echo in prompts:
            question, self._notes = "\n".join([*self._notes, prompt.strip()]), []
            if not echo and is_password(prompt):
                answer = await self._password(question)
            else:
                answer = self._given(await self.credentials.answer(self.route.login, question, not echo))
            if answer is None:
                return None
            answers.append(answer)
        return answers

    async def _password(self, question: str) -> str | None:
        if self._passwords:  # being asked again means that it was wrong
            self.forget_password()
            question = f"That was refused.\n{question}"
        self._passwords += 1
        if self.declined or self._passwords > self._tries:
            return None
        return self._given(await self.credentials.secret(self._name, self.route.login, question))

    def _given(self, answer: str | None) -> str | None:
        self.wanted_answer, self.declined = True, answer is None
        return answer
