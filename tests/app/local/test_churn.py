"""Containers come and go on a real kernel. What nictune says is held against sysfs and what was sent."""

import asyncio
import fcntl
import re
import struct
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from nictune.app.files.snapshots import load_snapshot
from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.undo import last_change, propose_undo
from nictune.app.workflows.host.drift import OutsideNews, find_drift
from nictune.app.workflows.host.findings import findings
from nictune.app.workflows.host.monitor import Needs
from nictune.app.workflows.host.session import open_session
from nictune.app.workflows.host.settings_poll import CONTAINER_KEYS, SETTINGS_SECONDS
from nictune.app.workflows.measure.recorder import record_to
from nictune.app.workflows.measure.tape import FileTape
from nictune.app.workflows.measure.trial import plan_trial, run_trial
from nictune.backends.connection import Options
from nictune.backends.linux.path.queries import QDISCS
from nictune.backends.transports.requests import Find, Read
from nictune.core.change.command import Run
from nictune.core.counters.frame import mean_frame
from nictune.core.errors import InputError, NictuneError
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.path.stages import CountKind
from tests.support.container_node import on_node, send

pytestmark = pytest.mark.slow
PODS = [f"veth{number}" for number in range(20)]
TOO_LARGE = 1400


class Watch:
    def __init__(self, session, subscription):
        self.session, self._subscription, self.asked = session, subscription, []
        ask = session.transport.ask

        async def noting(requests):
            self.asked += requests
            return await ask(requests)

        session.transport.ask = noting

    async def tick(self, pause=0.05):
        self.asked = []
        await asyncio.sleep(pause)
        return await self._subscription.read(fresh=0)

    @property
    def in_sysfs(self):
        """The names of the interfaces whose files the last tick asked for."""
        paths = (each.pattern for each in self.asked if isinstance(each, Read | Find))
        return [path.split("/")[4] for path in paths if path.startswith("/sys/class/net/")]

    @property
    def commands(self):
        return {each for each in self.asked if not isinstance(each, Read | Find)}

    def lost(self, frame):
        amounts = self.session.platform.path(self.session.host, frame).at("tx-ring").of_kind(CountKind.LOSS)
        return {each.nic: round(each.amount * frame.seconds) for each in amounts}

    async def staged(self, *assignments):
        pairs = [each.split("=") for each in assignments]
        return await proposals.assign_all(self.session, proposals.Staged(), pairs)

    async def apply(self, *assignments):
        outcome = await carry_out(
            self.session, proposals.propose(self.session, await self.staged(*assignments))
        )
        assert outcome.ok, outcome.summary


@asynccontextmanager
async def watching(node):
    node.ip("link add cni0 up type bridge mcast_snooping 0")
    node.add_pods(PODS, "cni0")
    async with open_session("local", Options()) as session:
        with session.monitor.subscribe() as subscription:
            watch = Watch(session, subscription)
            await watch.tick()
            await watch.tick()
            yield watch


@on_node
async def test_churn_costs_a_few_files_for_each_newcomer_and_leaves_the_host_as_it_is(node, tmp_path):
    async with watching(node) as watch:
        host, usual = watch.session.host, watch.commands
        for turn in range(6):
            is_direct = type(watch.session.transport).is_direct = turn < 3  # or else only sysfs can tell
            new = {f"cali{turn}", f"lxc{turn}", f"tap{turn}", f"tun{turn}"}
            node.add_pods([f"cali{turn}"])
            node.add_pods([f"lxc{turn}"], "cni0")
            node.ip(f"tuntap add tap{turn} mode tap", f"tuntap add tun{turn} mode tun")
            node.remove([PODS[turn], *([f"tap{turn - 1}"] if turn else [])])
            assert await watch.tick()
            ioctls = {Run(("ethtool", "--driver", name)) for name in new if is_direct}
            assert watch.session.host is host and watch.commands - usual == ioctls
            assert set(watch.in_sysfs) == new and len(watch.in_sysfs) <= (1 if is_direct else 6) * len(new)
            frame = await watch.tick()
            assert not watch.in_sysfs and not watch.lost(frame)
            assert set(frame.nics) == set(node.sh("ls /sys/class/net").split())


@on_node
async def test_any_other_interface_is_surveyed_as_it_comes_and_goes(node, tmp_path):
    async with watching(node) as watch:
        kinds = {"br1": "type bridge", "vx0": "type vxlan id 1 dstport 4789", "mv0": "link eth0 type macvlan"}
        for name, kind in kinds.items():
            node.ip(f"link add {name} {kind}")
            await watch.tick()
            assert watch.session.host.value(f"{name}/mtu") == node.file(name, "mtu")
        for name in (*kinds, "eth0"):
            node.remove([name])
            await watch.tick()
            assert not watch.session.host.find_nic(name)


@on_node
async def test_a_newcomers_loss_is_counted_and_named_and_a_tap_gets_its_fix(node, tmp_path):
    async with watching(node) as watch:
        surveyed = watch.session.surveyed_at
        node.add_pods(["cali1"])
        with Path("/dev/net/tun").open("r+b", buffering=0) as guest:  # it never reads
            fcntl.ioctl(guest, 0x400454CA, struct.pack("16sH", b"tap1", 0x1002))  # TUNSETIFF, a plain tap
            node.ip("link set tap1 up")
            await watch.tick()
            send("cali1", 70, TOO_LARGE)
            send("tap1", 1500)
            frame = await watch.tick()
            counted = {name: int(node.file(name, "statistics/tx_dropped")) for name in ("cali1", "tap1")}
        assert watch.lost(frame) == counted == {"cali1": 70, "tap1": 500}
        fixes = {
            each.subject: each.fix for each in findings(watch.session, [frame]) if each.rule == "tx-drops"
        }
        assert fixes == {"cali1": {}, "tap1": {"tap1/txqueuelen": "4000"}}
        assert watch.session.surveyed_at == surveyed


@on_node
async def test_an_interface_that_takes_anothers_name_has_no_rate_and_none_of_its_settings(node, tmp_path):
    async with watching(node) as watch:
        await watch.apply("veth3/mtu=1450", "veth5/txqueuelen=7", "sysctl/net.ipv4.conf.veth3.rp_filter=2")
        news, surveyed = OutsideNews(watch.session), watch.session.surveyed_at
        send("veth9", 50, TOO_LARGE)
        send("veth5", 50)
        await watch.tick()
        node.remove(["veth1", "veth3", "veth5"])
        node.add_pods(["veth3", "veth5"])
        node.ip("link set veth9 down", "link set veth9 name veth1", "link set veth1 up")
        for pause in (SETTINGS_SECONDS, 0.05, 0.05):
            frame = await watch.tick(pause)
            assert not watch.lost(frame) and not any(rates.drops for rates in frame.nics.values())
            assert not find_drift(watch.session) and not news.take()
        assert {"veth1", "veth3", "veth5"} <= frame.nics.keys() and watch.session.surveyed_at == surveyed
        await watch.session.open_interfaces(["veth3"])
        assert watch.session.host.value("veth3/mtu") == "1500" and not news.take()
        assert not find_drift(watch.session)
        node.ip("link set veth3 mtu 1450")  # its new owner happens to want the same
        undo = await propose_undo(watch.session, last_change(watch.session))
        assert not undo.plan.steps


@on_node
async def test_a_short_lived_interfaces_loss_is_spread_over_the_whole_mean(node, tmp_path):
    async with watching(node) as watch:
        frames = []
        for name in ("cali1", "cali2", "cali3"):
            node.add_pods([name])
            frames.append(await watch.tick())
            send(name, 40, TOO_LARGE)
            frames.append(await watch.tick())
            node.remove([name])
        assert watch.lost(mean_frame(frames)) == {"cali1": 40, "cali2": 40, "cali3": 40}


@on_node
async def test_a_previewed_change_and_its_undo_run_although_interfaces_have_gone(node, tmp_path):
    async with watching(node) as watch:
        session = watch.session
        node.add_pods(["veth50"], "cni0")
        await watch.tick()
        staged = await watch.staged("veth*/txqueuelen=77", "sysctl/net.ipv4.conf.veth*.arp_ignore=1")
        proposal = proposals.propose(session, staged)
        node.remove(["veth1"])
        node.add_pods(["veth51"])
        assert (await carry_out(session, proposal)).ok
        names = ("veth0", "veth50", "veth51")
        assert [node.file(name, "tx_queue_len") for name in names] == ["77", "77", "1000"]

        await watch.tick(SETTINGS_SECONDS)
        assert 0 < len(set(watch.in_sysfs)) <= CONTAINER_KEYS
        host = session.host
        node.remove(list(PODS[2:15]))
        await watch.tick(SETTINGS_SECONDS)
        assert session.host is host

        undo = await propose_undo(session, last_change(session))
        node.remove(["veth16"])
        assert (await carry_out(session, undo)).ok
        assert {node.file(name, "tx_queue_len") for name in names} == {"1000"}
        assert node.sh("cat /proc/sys/net/ipv4/conf/veth*/arp_ignore | sort -u") == "0"

        proposal = proposals.propose(session, await watch.staged("veth0/mtu=1400"))
        node.remove(["veth0"])
        with pytest.raises(InputError, match="veth0 went away"):
            await carry_out(session, proposal)


@on_node
async def test_an_interface_that_goes_during_a_run_does_not_fail_it(node, tmp_path):
    async with watching(node) as watch:
        proposal = proposals.propose(watch.session, await watch.staged("veth1*/mtu=1400"))
        going = [["veth15"]]
        outcome = await carry_out(watch.session, proposal, lambda _: going and node.remove(going.pop()))
        assert outcome.ok and outcome.summary == "Done: 10 applied, 1 unchanged."
        assert node.sh("cat /sys/class/net/veth1*/mtu | sort -u") == "1400"


@on_node
async def test_a_trial_stays_valid_although_interfaces_that_it_changes_go(node, tmp_path):
    async def traffic():
        while True:
            send("eth0", 50)
            await asyncio.sleep(0.02)

    def after_a_run(trial):
        node.remove([going.pop()])

    async with watching(node) as watch:
        going, sender = PODS[:], asyncio.create_task(traffic())
        proposal = proposals.propose(watch.session, await watch.staged("veth1*/txqueuelen=50"))
        load = LoadSpec(tool="none", seconds=1, warmup=0)
        trial = await run_trial(
            watch.session, proposal, plan_trial(watch.session, proposal, load, pairs=2), after_a_run
        )
        sender.cancel()
    assert not trial.failure and [run.snapshot.invalid for run in trial.runs] == 4 * [()]
    assert node.sh("cat /sys/class/net/veth*/tx_queue_len | sort -u") == "1000"


@on_node
async def test_a_recording_stays_valid_and_keeps_one_host(node, tmp_path):
    async def churn():
        for number, name in enumerate(PODS[1:]):
            await asyncio.to_thread(node.add_pods, [f"cali{number}"], "cni0")
            await asyncio.to_thread(node.remove, [name])
            await asyncio.sleep(0.1)

    async with watching(node) as watch:
        await watch.apply("sysctl/net.ipv4.conf.*.arp_ignore=1")
        tape = FileTape(watch.session, tmp_path / "churn.rec", "churn", 3)
        await asyncio.gather(record_to(tape, 3), churn())
    saved = load_snapshot(tmp_path / "churn.rec")
    assert not saved.invalid and not saved.changed_meanwhile and not saved.series.events
    assert len({frozenset(frame.nics) for frame in saved.frames}) > 1
    assert len({id(host) for host in [saved.series.host_at(n) for n in range(3)]}) == 1


@on_node
async def test_churn_does_not_hurry_the_costly_counts(node, tmp_path):
    node.add_pods(PODS)
    async with open_session("local", Options()) as session:
        session.clock.now = lambda: 0  # so that none of them falls due
        with session.monitor.subscribe(Needs) as subscription:
            watch, asked = Watch(session, subscription), []
            for pod in PODS[:6]:
                node.remove([pod])
                await watch.tick()
                asked.append(QDISCS in watch.commands)
    assert asked == [True, True, False, False, False, False]


async def undone(session, undo=None):
    outcome = await carry_out(session, undo or await propose_undo(session, last_change(session)))
    return outcome.ok and not session.standing()


@on_node
async def test_an_interface_whose_counts_wrap_is_still_undone(node, tmp_path):
    async def before_the_wrap(requests):
        answers = await ask(requests)
        if text := answers.files.get("/proc/net/dev"):
            answers.files["/proc/net/dev"] = re.sub(r"(veth0:(?: +\d+){8}) +\d+", r"\1 4294967000", text)
        return answers

    async with watching(node) as watch:
        session, ask = watch.session, watch.session.transport.ask
        await watch.apply("veth0/mtu=1400")
        undo = await propose_undo(session, last_change(session))
        for session.transport.ask in (before_the_wrap, ask):
            await watch.tick()
        assert session.host.value("veth0/mtu") == "1400"
        assert await undone(session, undo) and node.file("veth0", "mtu") == "1500"


@on_node
async def test_anothers_change_to_a_successor_that_no_tick_has_noticed_is_undone(node, tmp_path):
    async with watching(node) as watch:
        node.ip("tuntap add tap0 mode tap")
        await watch.tick()
        await watch.session.open_interfaces(["tap0"])
        node.ip("link del tap0", "tuntap add tap0 mode tap")
        await watch.tick()
        async with open_session("local", Options()) as other:
            await Watch(other, None).apply("tap0/txqueuelen=77")
        assert await undone(watch.session) and node.file("tap0", "tx_queue_len") == "1000"


@on_node
async def test_an_undo_follows_a_renamed_interface_or_is_refused_after_its_preview(node, tmp_path):
    async with watching(node) as watch:
        session = watch.session
        await watch.apply("veth1/mtu=1400", "veth2/mtu=1400", "sysctl/net.ipv4.conf.veth1.arp_ignore=1")
        undo = await propose_undo(session, last_change(session))
        node.ip("link set veth1 down", "link set veth1 name vm.1")
        with pytest.raises(NictuneError, match="changed since the preview"):
            await carry_out(session, undo)
        assert await undone(session)
        assert node.sh("cat /sys/class/net/vm.1/mtu /proc/sys/net/ipv4/conf/vm.1/arp_ignore") == "1500\n0"


@on_node
async def test_a_running_plan_does_not_write_to_a_successor(node, tmp_path):
    def replace_once(result):
        if result.key == "veth2/txqueuelen":
            node.remove(["veth3"])
            node.add_pods(["veth3"])

    async with watching(node) as watch:
        staged = await watch.staged("veth2/txqueuelen=7", "veth3/txqueuelen=7")
        outcome = await carry_out(watch.session, proposals.propose(watch.session, staged), replace_once)
        assert (outcome.summary, node.file("veth3", "tx_queue_len")) == (
            "Done: 1 applied, 1 unchanged.",
            "1000",
        )


@on_node
async def test_a_key_that_vanishes_from_an_interface_that_stays_fails_the_plan(node, tmp_path):
    async with watching(node) as watch:
        staged = await watch.staged("veth2/mtu=1200", "sysctl/net.ipv6.conf.veth2.hop_limit=9")
        outcome = await carry_out(watch.session, proposals.propose(watch.session, staged))
        assert not outcome.ok and node.file("veth2", "mtu") == "1500"


@on_node
async def test_the_timers_script_goes_by_an_interfaces_number(node, tmp_path):
    def state(name):
        return node.sh(
            f"cat /sys/class/net/{name}/tx_queue_len /proc/sys/net/ipv4/conf/{name}/arp_ignore"
        ).split()

    async with watching(node) as watch:
        session, changes = watch.session, ("veth1*/txqueuelen=7", "sysctl/net.ipv4.conf.veth1*.arp_ignore=1")
        proposal = proposals.propose(session, await watch.staged(*changes))
        (script := tmp_path / "rescue").write_text(
            session.platform.rescue_script(session.host, proposal.plan)
        )
        await watch.apply(*changes)
        node.remove(["veth11", "veth12"])
        node.add_pods(["veth11"])
        node.ip("link set veth11 txqueuelen 5", "link set veth13 down", "link set veth13 name vm13")
        node.sh(f"echo 2 > /proc/sys/net/ipv4/conf/veth11/arp_ignore; sh {script}")
        assert [state(name) for name in ("veth10", "veth11", "vm13")] == [
            ["1000", "0"],
            ["5", "2"],
            ["1000", "0"],
        ]
