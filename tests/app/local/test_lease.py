"""The lock, the record and the lease on a real kernel, with nictune running on the host itself."""

import random
import re
import signal
import time
from contextlib import suppress

import psutil
import pytest

from tests.support.namespace_host import send, wait_for
from tests.support.scale import SCALE

DIVISOR, SCALING = "net.ipv4.tcp_tso_win_divisor", "net.ipv4.tcp_window_scaling"
TRIAL = f"trial local --yes --load none.yaml --set sysctl/{DIVISOR}=100"
REFUSALS = "nictune: (Another nictune|A change may still be in force|The host has changed since the preview)"


def left_on_the_host(machine):
    return machine.sh("ls -A /run/nictune").split()


def test_a_killed_trial_is_reported_never_built_on_and_taken_back_by_the_host(machine):
    machine.nictune(f"apply local --yes --set sysctl/{DIVISOR}=8")
    with machine.start(TRIAL) as trial:
        wait_for(lambda: machine.sysctl(DIVISOR) == "100")
        send(trial, signal.SIGSTOP)
        (timer,) = machine.sh("pgrep -f '^/bin/sh /run/nictune/guard-'").split()
        machine.sh(f"kill -s STOP {timer}")
        send(trial, signal.SIGKILL)
    for account in ("ann", "bob"):
        assert f"{DIVISOR}: 8\n" in machine.nictune("export local --format profile", account)
    assert f"{DIVISOR}=100" in machine.nictune("show local", "bob").partition("\n")[0]
    for words in (TRIAL.replace("100", "50"), f"apply local --yes --set sysctl/{SCALING}=0"):
        assert "may still be in force from the trial" in machine.nictune(words, "bob", status=1)
    assert machine.sysctl(DIVISOR) == "100"

    machine.sh(f"kill -s CONT {timer}")
    wait_for(lambda: machine.sysctl(DIVISOR) == "8" and machine.sh("ls /run/nictune/guard-*/undone"))
    assert "in force" not in machine.nictune("show local")
    assert "Nothing is unfinished" in machine.nictune("undo local --unfinished --yes")
    machine.nictune("undo local --yes")
    assert (machine.sysctl(DIVISOR), left_on_the_host(machine)) == ("3", [])


def has_ended_its_plan(home):
    (journal,) = home.rglob("*.jsonl")
    return '"ended"' in journal.read_text().splitlines()[-1]


def test_a_lease_holds_while_nictune_is_heard_and_a_run_after_it_lapsed_does_not_count(machine, tmp_path):
    machine.passive.write_text("{tool: none, seconds: 8, warmup: 0}")
    with machine.start(f"sweep local --yes --load none.yaml --vary sysctl/{DIVISOR}=100,50") as sweep:
        assert "point 1/2" in (line := next(line for line in sweep.stdout if line.startswith("point")))
        assert "invalid" not in line
        wait_for(lambda: machine.sysctl(DIVISOR) == "50")
        wait_for(lambda: has_ended_its_plan(tmp_path))
        send(sweep, signal.SIGSTOP)
        wait_for(lambda: machine.sysctl(DIVISOR) == "3")
        send(sweep, signal.SIGCONT)
        said = sweep.communicate(timeout=60)[0]
    assert f"{DIVISOR} (50 to 3)" in said or "is no longer in force" in said, said
    assert (machine.sysctl(DIVISOR), left_on_the_host(machine)) == ("3", [])


def test_another_account_sees_and_undoes_a_change_and_the_first_learns_of_it(machine):
    machine.nictune("show local")
    assert machine.sh("ls -d /run/nictune*") == ""
    machine.nictune(f"apply local --yes --set sysctl/{SCALING}=0")
    machine.nictune(f"apply local --yes --set sysctl/{DIVISOR}=8", "bob")
    assert "This takes back the apply of 20" in machine.nictune("undo local --yes")
    assert (machine.sysctl(SCALING), machine.sysctl(DIVISOR)) == ("0", "3")
    machine.nictune("undo local --yes", "bob")
    assert machine.sysctl(SCALING) == "1"
    machine.sh(f"sysctl {SCALING}=0")
    for account in ("ann", "bob"):
        assert "Nothing to undo" in machine.nictune("undo local --yes", account)


def test_a_record_that_holds_a_secret_is_for_root_alone(machine):
    mode = "stat -c %a /run/nictune/changes.json"
    machine.nictune(f"apply local --yes --set sysctl/{SCALING}=0")
    assert machine.sh(mode) == "644"
    machine.sh("sysctl net.ipv4.tcp_fastopen_key=00000001-00000002-00000003-00000004")
    machine.nictune(
        "apply local --yes --set sysctl/net.ipv4.tcp_fastopen_key=00000005-00000006-00000007-00000008"
    )
    assert machine.sh(mode) == "600"


def test_where_nothing_can_be_written_an_apply_is_refused_but_an_undo_goes_on(machine):
    machine.nictune(f"apply local --yes --set sysctl/{DIVISOR}=8")
    machine.sh("mount -o remount,ro /run")
    said = machine.nictune(f"apply local --yes --set sysctl/{DIVISOR}=9", status=1)
    assert "/run/nictune" in said and "Read-only file system" in said and machine.sysctl(DIVISOR) == "8"
    machine.nictune("undo local --yes")
    assert machine.sysctl(DIVISOR) == "3"
    assert "Nothing to undo" in machine.nictune("undo local --yes")


def test_a_damaged_record_is_said_to_be_so_and_never_written_over(machine):
    machine.nictune(f"apply local --yes --set sysctl/{DIVISOR}=8")
    machine.sh("truncate -s 40 /run/nictune/changes.json")
    for words in ("undo local --yes", f"apply local --yes --set sysctl/{DIVISOR}=9"):
        assert "is damaged" in machine.nictune(words, "bob", status=2)
    machine.nictune("undo local --yes")
    assert (machine.sysctl(DIVISOR), machine.sh("wc -c < /run/nictune/changes.json")) == ("3", "40")


def test_a_rival_that_only_asks_for_the_lock_does_not_spoil_a_trial(machine):
    """Its file is there until it has seen the holder's."""
    with machine.start(f"{TRIAL} --pairs 2") as trial:
        wait_for(lambda: machine.sysctl(DIVISOR) == "100")
        machine.sh("""printf '1 %s\\napply by bob\\n' "$(date +%s)" > /run/nictune/lock.rival""")
        said = trial.communicate()[0]
    assert trial.returncode == 0 and "run 4/4" in said, said


def words_for(kind, number):
    """Only an experiment sets a value over 100."""
    tried = f"--load none.yaml --set sysctl/{SCALING}=0"
    changes = {
        "apply": f"--set sysctl/{DIVISOR}={number}",
        "trial": f"{tried} --pairs 2 --set sysctl/{DIVISOR}={number + 100}",
        "sweep": f"{tried} --vary sysctl/{DIVISOR}={number + 100},{number + 200}",
    }
    return f"{kind} local --yes {changes[kind]}"


@pytest.mark.parametrize("seed", range(SCALE))
def test_overlapping_applies_experiments_and_kills_leave_only_the_applies(machine, seed):
    """Like a script that tries again, it starts each command anew until that has had its turn."""
    dice, kinds = random.Random(seed), ["apply"] * 3 + ["trial", "sweep"] * 2
    dice.shuffle(kinds)
    waiting = {number: words_for(kind, number) for number, kind in enumerate(kinds, 10)}
    applied = {str(number) for number, words in waiting.items() if words.startswith("apply")}
    running, kills = {}, 0
    while waiting or running:
        if waiting and len(running) < 3:
            number = dice.choice(sorted(waiting))
            running[number] = waiting[number], machine.start(waiting.pop(number), dice.choice(["ann", "bob"]))
        time.sleep(dice.uniform(0, 0.8))
        victim = int(machine.sysctl(DIVISOR)) % 100
        if (
            victim in running
            and str(victim) not in applied
            and running[victim][1].poll() is None
            and kills < 2
        ):
            kills += 1
            with suppress(psutil.NoSuchProcess):
                send(running[victim][1], signal.SIGKILL)
        for number, (words, process) in list(running.items()):
            if process.poll() is not None:
                del running[number]
                if process.returncode > 0:
                    assert re.search(REFUSALS, said := process.communicate()[0]), said
                    waiting[number] = words
    wait_for(lambda: not machine.sh("pgrep -f '^/bin/sh /run/nictune/guard-'"))

    found = set()  # each undo bares the apply before it, whichever of them got the lock first
    for _ in applied:
        found.add(machine.sysctl(DIVISOR))
        assert machine.sysctl(SCALING) == "1"
        machine.nictune("undo local --yes", "carol")
    assert (found, machine.sysctl(DIVISOR), kills) == (applied, "3", 2)
    assert "Nothing to undo" in machine.nictune("undo local --yes")
