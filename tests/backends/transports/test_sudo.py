"""The dialogue with sudo, against a stand-in that grants nothing: it starts the shell as the same user."""

import asyncio

import pytest

from nictune.backends.transports.base import Access
from nictune.backends.transports.local import LocalTransport
from nictune.core.change.command import Write
from nictune.core.errors import CannotWrite, PasswordNeeded
from tests.support.processes import stand_ins

PASSWORD = "s3 '$(x)\\"
SUDO = """
cd "$RECORD"; echo "$*" >> arguments
prompt=
while [ "$1" != /bin/sh ]; do [ "$1" = -p ] && prompt=$2; shift; done
[ "$POLICY" = requiretty ] && (: < /dev/tty) 2>/dev/null && exec "$@"
[ "$POLICY" = requiretty ] && { echo 'sudo: sorry, you must have a tty to run sudo' >&2; exit 1; }
[ "$POLICY" = nopasswd ] && { tee heard | "$@"; exit; }
[ "$prompt" ] || { echo 'sudo: a password is required' >&2; exit 1; }
while printf %s "$prompt" >&2; IFS= read -r given; do
    printf '%s\\n' "$given" >> attempts
    [ "$given" = "$EXPECTED" ] || { echo 'Sorry, try again.' >&2; continue; }
    [ "$POLICY" = password ] && exec "$@"
    echo 'ops is not in the sudoers file.' >&2; break
done
exit 1
"""


@pytest.fixture
async def user(tmp_path, monkeypatch):
    stand_ins(monkeypatch, tmp_path / "bin", sudo=SUDO, id='[ "$1" = -u ] && echo 1000 || echo ops')
    for name, value in {"RECORD": str(tmp_path), "EXPECTED": PASSWORD, "POLICY": "password"}.items():
        monkeypatch.setenv(name, value)
    transport = LocalTransport(read_only=False)
    await transport.connect()
    yield transport
    await transport.close()


async def test_the_password_is_asked_for_and_sent_once(user, tmp_path):
    write = Write(str(tmp_path / "value"), "1")
    with pytest.raises(CannotWrite, match="sudo has not been started"):
        await user.change(write)
    assert not (tmp_path / "arguments").exists()
    with pytest.raises(PasswordNeeded, match="needs a password"):
        await user.elevate()
    await asyncio.gather(user.elevate(PASSWORD), user.elevate(PASSWORD))
    assert (await user.change(write)).ok
    assert (tmp_path / "value").read_text() == "1\n"
    assert (tmp_path / "attempts").read_text() == f"{PASSWORD}\n"
    assert "s3" not in (tmp_path / "arguments").read_text()
    await user.connect()
    assert (await user.change(write)).ok


async def test_a_wrong_password_is_tried_once(user, tmp_path):
    with pytest.raises(PasswordNeeded, match="rejected"):
        await user.elevate("wrong")
    with pytest.raises(PasswordNeeded, match="line break"):
        await user.elevate("one\ntwo")
    assert (tmp_path / "attempts").read_text() == "wrong\n"
    await user.elevate(PASSWORD)
    assert user.access is Access.SUDO


async def test_a_password_that_is_not_asked_for_is_not_sent(user, tmp_path, monkeypatch):
    monkeypatch.setenv("POLICY", "nopasswd")
    await user.elevate(PASSWORD)
    await user.close()
    heard = (tmp_path / "heard").read_text()
    assert "LC_ALL" in heard
    assert PASSWORD not in heard


async def test_a_refusal_is_kept_and_sudo_is_not_tried_again(user, tmp_path, monkeypatch):
    monkeypatch.setenv("POLICY", "refuse")
    for _ in range(2):
        with pytest.raises(CannotWrite, match="not in the sudoers file"):
            await user.elevate(PASSWORD)
        await user.connect()
    assert user.refusal == "ops is not in the sudoers file"
    assert (tmp_path / "attempts").read_text().count("\n") == 1


async def test_a_terminal_is_provided_where_sudo_requires_one(user, tmp_path, monkeypatch):
    monkeypatch.setenv("POLICY", "requiretty")
    await user.elevate()
    assert (await user.change(Write(str(tmp_path / "value"), "1"))).ok
