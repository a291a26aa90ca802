"""Real veths take one line in the console and on the command line, and open on request."""

import asyncio
import json
import re
import subprocess
from contextlib import asynccontextmanager

import pytest

from tests.support.console import console
from tests.support.container_node import on_node, send
from tests.support.terminal import NICTUNE

pytestmark = pytest.mark.slow
PODS = [f"veth{number}" for number in range(30)]


def start_pods(node):
    node.ip("link add cni0 up type bridge mcast_snooping 0")
    node.add_pods(PODS, "cni0")


@asynccontextmanager
async def losing(*names):
    """The last loses most."""

    async def lose():
        while True:
            for number, name in enumerate(names, 1):
                send(name, 10 * number, size=1400)
            await asyncio.sleep(0.1)

    sender = asyncio.create_task(lose())
    try:
        yield
    finally:
        sender.cancel()


async def nictune(words):
    argv = [NICTUNE, *words.split()]
    return await asyncio.to_thread(subprocess.check_output, argv, stderr=subprocess.STDOUT, text=True)


@on_node
async def test_the_commands_fold_them_but_their_json_has_each(node, tmp_path):
    start_pods(node)
    folded = await nictune("show local")
    assert "31 container interfaces" in folded and "over 30 container" in folded and "veth7" not in folded
    assert re.search(r"veth7/mtu +1500", await nictune("show local --containers"))
    await nictune(f"capture local -o {tmp_path}/saved")
    for target in ("local", tmp_path / "saved"):
        shown = json.loads(await nictune(f"show {target} --json"))
        assert {nic["name"] for nic in shown["nics"]} == set(node.sh("ls /sys/class/net").split()) - {"lo"}
        assert all(shown["settings"][f"{name}/mtu"] == 1500 for name in PODS)
    await nictune("apply local --yes --set VETH7/mtu=1400")
    assert node.file("veth7", "mtu") == "1400"
    await nictune("undo local --yes")
    assert node.file("veth7", "mtu") == "1500"

    async with losing(*PODS[:8]):
        texts = [await nictune(f"path local --seconds 1 {more}") for more in ("", "--containers", "--json")]
    assert [len(set(re.findall(r"veth\d", text))) for text in texts] == [3, 8, 8]
    assert "5 more container interfaces" in texts[0] and "veth7:" in texts[0]


@on_node
async def test_the_console_folds_them_names_their_loss_and_opens_one_on_request(node, tmp_path):
    start_pods(node)
    async with console("local", size=(100, 40)) as user, losing("veth9"):
        await user.sees("Packets are dropped on transmit at veth9")
        assert user.view.nic in ("cni0", "eth0")
        await user.press("4")
        await user.sees("▸ Container interfaces")
        assert set(re.findall(r"veth\d+", user.text)) == {"veth9"}

        await user.press("3")
        await user.sees("▾ host")
        await user.press("end")  # they come last, after however many settings this kernel has
        await user.sees("▸ 31 container interfaces")
        assert not user.session.host.containers_read
        await user.press("slash", *"veth12", "enter")
        await user.sees("▸ veth12")
        await user.click(user.where("▸ veth12"))
        await user.sees("veth12/txqueuelen")
        assert user.session.host.containers_read == {"veth12"}

        node.add_pods(["cali1"])
        await user.until(lambda: "cali1" in user.view.frame.nics)
        await user.press("1", "n")
        await user.sees("▸ containers")
        assert "veth20" not in user.text and "cali1" not in user.text
        await user.click(user.where("▸ containers"))
        await user.sees("cali1")
        assert "veth9" in user.lines[user.where("▾ containers")[1] + 1]
        await user.click(user.where("cali1"))
        await user.until(lambda: user.view.nic == "cali1")
        assert user.session.host.value("cali1/rx0/rps") == "none" and user.session.host.nic("cali1").up
