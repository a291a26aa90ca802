import json
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parent / "samples" / "server-v1.json"


async def test_settings_and_the_boot_outlast_a_connection(open_demo):
    first = await open_demo("server")
    assert (await open_demo("server")).host.boot_id == first.host.boot_id
    await first.apply({"eth2/channels/combined": "4", "eth2/q3/cpus": "7", "eth2/offload/sg": "off"})
    assert (await open_demo("server")).host.values() == (await first.survey()).values()


async def test_another_process_is_followed(open_demo):
    watcher, tuner = await open_demo("server"), await open_demo("server")
    await tuner.spread()
    await watcher.sleep(30)  # the irqbalance that it knew of would have struck by now
    assert await watcher.value("eth2/q0/cpus") == "4"
    assert (await watcher.frame()).nics["eth2"].rx.drops == 0
    await watcher.apply({"eth2/mtu": "9000"})
    assert [await tuner.value(key) for key in ("eth2/mtu", "eth2/q0/cpus")] == ["9000", "4"]


async def test_looking_writes_nothing(server, store):
    saved = store["server"]
    await server.frame(30)
    assert store["server"] is saved


async def test_deleting_the_state_is_a_reboot(tuned, store):
    boot_id = tuned.host.boot_id
    store.clear()
    assert (await tuned.platform.sample(tuned.host, [])).reshaped
    assert await tuned.value("eth2/q0/cpus") == "0"
    assert json.loads(store["server"])["boot_id"] == tuned.host.boot_id != boot_id


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: b"",
        lambda saved: saved[:100],
        lambda saved: saved.replace(b"eth2", b"\xff\xfe"),
        lambda saved: saved.replace(b"eth2", b"eth7"),
        lambda saved: saved.replace(b'"version":1', b'"version":99'),
        lambda saved: saved.replace(b'"cpu":4', b'"cpu":400'),
        lambda saved: saved.replace(b'"user_rss":null', b'"user_rss":[12]'),
    ],
)
async def test_an_unreadable_state_starts_afresh(tuned, store, open_demo, damage):
    store["server"] = damage(store["server"])
    host = (await open_demo("server")).host
    assert host.value("irqbalance") == "running"
    assert json.loads(store["server"])["boot_id"] == host.boot_id != tuned.host.boot_id


async def test_version_1_opens_whole(store, open_demo):
    store["server"] = SAMPLE.read_bytes()
    demo = await open_demo("server")
    host, _ = await demo.platform.look_up(demo.host, "process/kvstore/cpus")
    expected = {
        "irqbalance": "running",
        "eth2/channels/combined": "4",
        "eth2/q0/cpus": "4-5",
        "eth2/q0/ban": "on",
        "eth2/rx1/rps": "12-13",
        "eth2/rx1/rfs": "256",
        "eth2/tx2/xps": "6",
        "eth2/ring/rx": "2048",
        "eth2/ring/tx": "1024",
        "eth2/coalesce/rx-usecs": "50",
        "eth2/mtu": "9000",
        "eth2/offload/gro": "off",
        "eth2/pause/tx": "off",
        "eth2/rss/spread": "equal 3",
        "eth2/rss/udp4": "sdfn",
        "sysctl/net.core.netdev_budget": "600",
        "process/2140/thread-2141": "7",
    }
    assert {key: host.value(key) for key in expected} == expected
    assert host.boot_id == json.loads(SAMPLE.read_bytes())["boot_id"]
