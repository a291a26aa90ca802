"""Threaded NAPI. The scan and the scripts run in a real shell, on a /proc made of files."""

import re

import pytest

from nictune.app.workflows.change.export import profile_of
from nictune.backends.linux.napi_threads import SCAN
from nictune.backends.linux.script import boot_script
from nictune.core.change.plan import Policy
from nictune.core.counters.rates import frame_between
from nictune.core.errors import InputError
from nictune.core.map.grid import build_grid
from nictune.core.map.rows import FULL
from tests.support.linux_text import NET, Canned
from tests.support.observations import judged, traffic
from tests.support.scripts import lay_out, run_in, sh

# It logs, and then changes the status as the kernel would.
TASKSET = """taskset() { echo "$3 $4" >> bound; echo "Cpus_allowed_list: $3" > "proc/$4/status"; }\n"""


class Threaded(Canned):
    def __init__(self, root, ids=(8196, 8195, 8194, 8193), on=True, cpus="0-7", **port):
        """The pids start at 500."""
        super().__init__()
        self.root, self.names = root, {}
        self.port("eth0", **port)
        self.files |= {f"{NET}/eth0/threaded": str(int(on)), "/sys/devices/system/cpu/online": "0-7"}
        for pid, number in enumerate(ids, 500):
            self.thread(pid, f"napi/eth0-{number}", cpus)

    def thread(self, pid, name, cpus="0-7", kernel=True):
        self.names[pid] = name
        self.files |= {
            f"/proc/{pid}/comm": f"{name}\n",
            f"/proc/{pid}/status": f"Cpus_allowed_list:\t{cpus}\n",
        }
        self.ran(pid, 0, 0, kernel)

    def ran(self, pid, ticks, cpu, kernel=True):
        parent = "2 0 0 0 -1 2129984" if kernel else "1 9 9 0 -1 4194560"
        self.files[f"/proc/{pid}/stat"] = (
            f"{pid} ({self.names[pid]}) S {parent} 0 0 0 0 0 {ticks}{' 0' * 23} {cpu} 0 0"
        )

    async def survey(self):
        for path in filter(re.compile("/proc/[0-9]").match, self.files):
            (self.root / "scan" / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (self.root / "scan" / path[1:]).write_text(self.files[path])
        (self.root / "scan").mkdir(parents=True, exist_ok=True)
        said = sh(SCAN.argv[2].replace("/proc/", "proc/"), cwd=self.root / "scan")[1]
        self.outputs[SCAN.argv] = re.sub("(?m)^proc/", "/proc/", said)
        return await super().survey()

    def run(self, script):
        """The pair holds the status, and the CPUs by pid."""
        lay_out(self, self.root)
        for stat in self.root.glob("proc/*/stat"):
            stat.write_text(stat.read_text() + "\n")
        status = run_in(self.root, TASKSET + script)[0]
        bound = (self.root / "bound").read_text().split() if (self.root / "bound").exists() else []
        return status, dict(zip(map(int, bound[1::2]), bound[::2], strict=True))


async def planned(canned, wanted):
    platform, host = await canned.survey()
    return platform.plan(host, platform.complete(host, wanted, Policy()))


async def script_for(canned, wanted):
    platform, host = await canned.survey()
    return boot_script(host, platform.complete(host, wanted, Policy()))


@pytest.mark.parametrize(
    ("ids", "pid"),
    [((8196, 8195, 8194, 8193), 502), ((9998, 9999, 10000, 10003), 501), ((11, 12, 13, 14, 15), 501)],
    ids=["switched on", "reopened", "spare"],
)
async def test_a_pin_brings_the_thread_of_its_ring(tmp_path, ids, pid):
    canned, wanted = Threaded(tmp_path, ids), {"eth0/q1/cpus": "5"}
    assert (await planned(canned, wanted)).lines[1:] == (f"taskset -p -c 5 {pid}",)
    assert canned.run(await script_for(canned, wanted)) == (0, {pid: "5"})


@pytest.mark.parametrize(
    "ids",
    [(819, 819, 819, 819), (0, 0, 0, 0), (1, 2, 3), (5, 11, 12, 13, 14), ()],
    ids=["cut short", "unnumbered", "too few", "namesake", "hidden"],
)
async def test_threads_in_doubt_are_not_pinned(tmp_path, ids):
    canned, wanted = Threaded(tmp_path / "a", ids), {"eth0/q1/cpus": "5"}
    (step,) = (await planned(canned, wanted)).steps
    assert "the work stays with its NAPI thread" in step.comment
    with pytest.raises(InputError, match="its thread cannot be identified"):
        await planned(canned, {"eth0/q1/thread": "5"})
    host = (await canned.survey())[1]
    assert "unknown-threads" in judged(host, traffic(host))
    assert canned.run(await script_for(Threaded(tmp_path / "b"), wanted)) == (1, {})


async def test_a_process_cannot_pose_as_a_thread(tmp_path):
    canned, wanted = Threaded(tmp_path), {"eth0/q0/cpus": "5"}
    canned.thread(900, "napi/eth0-8192", kernel=False)
    assert (await planned(canned, wanted)).lines[1:] == ("taskset -p -c 5 503",)
    assert canned.run(await script_for(canned, wanted)) == (0, {503: "5"})


async def test_virtio_has_numbers_only_for_receiving(tmp_path):
    actions = [f"virtio3-{way}.{ring}" for ring in range(2) for way in ("input", "output")]
    canned = Threaded(tmp_path, (0, 8194, 0, 8193), driver="virtio_net", actions=actions, rings=2)
    lines = (await planned(canned, {"eth0/rx1/cpus": "5", "eth0/tx1/cpus": "5"})).lines
    assert [line for line in lines if "taskset" in line] == ["taskset -p -c 5 501"]


@pytest.mark.parametrize("change", [{"eth0/channels/combined": "2"}, {"eth0/ring/rx": "512"}])
async def test_a_thread_is_looked_up_after_a_restart(tmp_path, change):
    plan = await planned(Threaded(tmp_path), {"eth0/q1/cpus": "5", **change})
    assert plan.lines[-1] == "taskset -p -c 5 $(thread_of eth0 q1)"
    assert plan.steps[0].touches("eth0/q3/thread")


async def test_a_script_finds_the_threads_of_vectors_that_were_split(tmp_path):
    wanted = {"eth0/channels/combined": "2", "eth0/rx1/cpus": "5", "eth0/tx1/cpus": "6"}
    actions = [f"eth0-{way}-{ring}" for way in ("rx", "tx") for ring in range(2)]
    split = Threaded(tmp_path / "b", (11, 12, 13, 14), actions=actions, rings=2)
    assert split.run(await script_for(Threaded(tmp_path / "a"), wanted)) == (0, {501: "5", 503: "6"})


async def test_threads_that_outlive_the_switch_stay_where_they_are(tmp_path):
    canned = Threaded(tmp_path, on=False, cpus="2")
    assert len((await planned(canned, {"eth0/q1/cpus": "5"})).steps) == 1
    platform, host = await canned.survey()
    plan = await planned(canned, {"eth0/q1/cpus": "5", "eth0/napi/threaded": "on"})
    assert canned.run(platform.rescue_script(host, plan)) == (0, dict.fromkeys(range(500, 504), "2"))


async def test_the_timer_frees_threads_that_the_change_brought(tmp_path):
    before, wanted = Threaded(tmp_path / "a", (), on=False), {"eth0/q1/cpus": "5", "eth0/napi/threaded": "on"}
    plan = await planned(before, wanted)
    assert plan.lines[1:] == (f"echo 1 > {NET}/eth0/threaded", "taskset -p -c 5 $(thread_of eth0 q1)")
    platform, host = await before.survey()
    assert Threaded(tmp_path).run(platform.rescue_script(host, plan)) == (0, {502: "0-7"})
    assert (tmp_path / NET[1:] / "eth0/threaded").read_text() == "0\n"
    assert before.run(platform.rescue_script(host, plan)) == (0, {})


async def test_cpus_that_are_not_plugged_in_are_not_saved(tmp_path):
    assert (await Threaded(tmp_path, cpus="0-127").survey())[1].value("eth0/q0/thread") == "0-7"


async def test_piled_threads_are_moved_although_their_interrupts_are_spread(tmp_path):
    canned = Threaded(tmp_path, cpus="4", rings=2, ids=(2, 1))
    canned.files |= {"/proc/irq/100/smp_affinity_list": "4", "/proc/irq/101/smp_affinity_list": "6"}
    host = (await canned.survey())[1]
    frame = traffic(host, softirq={4: 100})
    assert all(FULL in row.warnings for row in build_grid(host, frame, host.nics).rows)
    lines = (await planned(canned, judged(host, frame)["piled"].fix)).lines
    assert [line for line in lines if "taskset" in line] in (["taskset -p -c 6 500"], ["taskset -p -c 6 501"])


async def test_a_profile_leaves_the_threads_to_the_pins(tmp_path):
    platform, host = await Threaded(tmp_path).survey()
    wanted = platform.complete(host, {"eth0/q0/cpus": "4", "eth0/q1/thread": "5"}, Policy())
    assert profile_of(host, wanted).settings == {"eth0/q0/cpus": "4", "eth0/q1/thread": "5"}


async def test_the_time_of_threads_is_packet_load(tmp_path):
    canned = Threaded(tmp_path)
    platform, host = await canned.survey()

    async def read(second):
        system = {4: 95 * second, 5: 40 * second}
        lines = (f"cpu{n} 0 0 {system.get(n, 0)} {100 * second - system.get(n, 0)} 0 0 0 0" for n in range(8))
        canned.files |= {"/proc/stat": "\n".join(lines), "/proc/uptime": f"{second} 0"}
        for pid, ticks, cpu in ((500, 60, 4), (501, 32, 4), (502, 50, 5)):
            canned.ran(pid, ticks * second, cpu)
        return await platform.sample(host, [])

    frame = frame_between((await read(1)).counters, (await read(2)).counters)
    assert [frame.cpus[cpu].softirq for cpu in (3, 4, 5)] == [0, 92, 40]
    assert frame.polled_on == {"eth0/q3": 4, "eth0/q2": 4, "eth0/q1": 5}
    assert not (await read(3)).reshaped
    del canned.files["/proc/503/stat"]
    assert (await read(4)).reshaped


async def test_a_switch_by_another_is_noticed(tmp_path):
    canned = Threaded(tmp_path, (), on=False)
    platform, host = await canned.survey()
    assert not (await platform.sample(host, [], ["eth0/napi/threaded"])).reshaped
    canned.files[f"{NET}/eth0/threaded"] = "1"
    assert (await platform.sample(host, [], ["eth0/napi/threaded"])).reshaped
