import pytest

from nictune.core.errors import HostError


@pytest.mark.parametrize("hashed", ["yes", "no"])
async def test_an_unknown_key_is_shown_and_recorded_so_that_ssh_knows_it_too(user, server, hashed):
    user.configure(f"HashKnownHosts {hashed}")
    user.known.write_text("@damaged\n# no line end")
    assert not user.ssh_works()
    user.answers = [True]
    await user.connect()
    assert server.fingerprint("host") in user.asked[0]
    assert user.known.read_text().startswith("@damaged\n# no line end\n")
    assert ("127.0.0.1" in user.known.read_text()) == (hashed == "no")
    assert user.ssh_works()


@pytest.mark.parametrize(
    ("text", "answers"), [("", [False]), ("StrictHostKeyChecking yes", []), ("BatchMode yes", [])]
)
async def test_an_unknown_key_that_is_not_accepted(user, server, text, answers):
    user.configure(text)
    user.known.unlink()
    user.answers = list(answers)
    with pytest.raises(HostError) as caught:
        await user.connect()
    assert f"({server.fingerprint('host')}) is not in known_hosts" in caught.value.cause
    assert not user.known.exists()


async def test_accept_new_asks_nothing(user):
    user.configure("StrictHostKeyChecking accept-new\nHostKeyAlias cluster")
    await user.connect()
    assert user.known.read_text().splitlines()[1].startswith("cluster ssh-ed25519 ")


async def test_a_key_that_cannot_be_recorded_is_asked_about_once(user):
    user.configure("UserKnownHostsFile /dev/null")
    user.answers = [True]
    await (await user.connect()).connect()
    assert len(user.asked) == 1


@pytest.mark.parametrize("checking", ["ask", "no"])
async def test_a_changed_key_is_refused_before_any_password(user, server, checking):
    user.configure(f"StrictHostKeyChecking {checking}")
    user.trust("stranger")
    with pytest.raises(HostError) as caught:
        await user.connect("typist@db01")
    assert f"({server.fingerprint('host')}) has changed" in caught.value.cause
    assert not user.asked


async def test_a_revoked_key(user):
    user.trust("host", "@revoked")
    with pytest.raises(HostError, match="revoked"):
        await user.connect()


@pytest.mark.parametrize(("key", "marker"), [("host_ecdsa", ""), ("authority", "@cert-authority")])
async def test_another_of_the_hosts_keys_or_its_authority_vouches_for_it(user, key, marker):
    user.trust(key, marker)
    await user.connect()
    assert not user.asked


async def test_a_certificate_for_another_name(user):
    user.trust("authority", "@cert-authority")
    assert not user.ssh_works("::1")
    user.answers = [False]
    with pytest.raises(HostError, match="certificate does not hold"):
        await user.connect("::1")


async def test_the_key_of_port_22_says_nothing_against_another_ports(user, server):
    """A container or a forwarded port has a key of its own."""
    usual_port = f"127.0.0.1 {server.public('stranger')}"
    user.known.write_text(usual_port)
    user.configure("StrictHostKeyChecking accept-new")
    assert user.ssh_works()
    user.known.write_text(usual_port)
    user.configure()
    user.answers = [True]
    await user.connect()
    assert "is not in known_hosts" in user.asked[0]


async def test_the_key_of_port_22_vouches_for_another_port(user, server):
    user.known.write_text(f"127.0.0.1 {server.public('host')}")
    assert user.ssh_works()
    await user.connect()
