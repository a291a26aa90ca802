"""The real sudo, set to require a terminal. Only files in the server's own /run are written."""

import pytest

from nictune.backends.transports.base import Access
from nictune.backends.transports.requests import Read
from nictune.core.change.command import Write
from nictune.core.errors import CannotWrite, PasswordNeeded
from tests.support.login_server import PASSWORD


@pytest.mark.parametrize("login", ["ann", "cshell", "fisher", "noisy"])
async def test_requiretty(user, login):
    transport = await user.connect(f"{login}@db01")
    if login != "noisy":
        with pytest.raises(PasswordNeeded, match="needs a password"):
            await transport.elevate()
        with pytest.raises(PasswordNeeded, match="rejected"):
            await transport.elevate("wrong")
    await transport.elevate(PASSWORD)
    assert transport.access is Access.SUDO
    # Longer than a terminal's line, with the characters that a terminal would act on.
    path, text = f"/run/{login}", "\x03\x04\x13\r" + "x" * 9000
    for _ in range(2):
        assert (await transport.change(Write(path, text))).output == ""
        assert (await transport.ask([Read(path)])).files[path] == text
        await transport.connect()


async def test_someone_who_is_no_sudoer(user):
    transport = await user.connect("jump@db01")
    with pytest.raises(CannotWrite, match="not in the sudoers file"):
        await transport.elevate(PASSWORD)
