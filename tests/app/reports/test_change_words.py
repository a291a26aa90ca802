from pathlib import Path

import pytest
from msgspec.structs import replace

from nictune.app.files.snapshots import load
from nictune.app.publish import publish
from nictune.app.reports.change_words import change_words
from nictune.app.reports.sections import warnings
from nictune.core.host.settings import Change


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            "irqbalance running stopped, eth2/q0/cpus 0 4, eth2/q1/cpus 0 5",
            "Moved the interrupts of 2 queues of eth2 from CPU 0 to CPUs 4-5. Stopped irqbalance.",
        ),
        (
            "eth2/q0/cpus 1 2, eth2/q1/cpus 2 1",
            "Rearranged the interrupts of 2 queues of eth2 among CPUs 1-2.",
        ),
        (
            "eth2/ring/rx 512 4096, eth3/ring/rx 512 4096",
            "Raised the receive ring of eth2 and eth3 from 512 to 4096.",
        ),
        ("eth2/offload/gro on off", "Switched off the offload gro of eth2."),
        ("eth2/rx0/rps none 4-7", "Switched on RPS for eth2 rx0, with CPUs 4-7."),
        (
            "cpu/4/governor powersave performance",
            "Changed the governor of CPU 4 from powersave to performance.",
        ),
        ("no/sb_max@boot 9 8", "Lowered sb_max from 9 to 8, from the next boot."),
        ("process/77/cpus any 3", "Moved process 77 from any CPU to CPU 3."),
    ],
)
def test_a_change_is_told_in_sentences(changes, words):
    assert change_words(Change(*each.split()) for each in changes.split(", ")) == words


def test_a_caution_about_several_clients_is_said_once():
    items = [f"In both: c{n} is saturated, so it may be the limit and not the host." for n in (1, 2, 2)]
    (notes,) = warnings([*items, "Other."])
    assert notes.items == [
        "In both: c1 and c2 are saturated, so they may be the limit and not the host.",
        "Other.",
    ]


def test_a_trial_that_began_with_its_new_settings_is_told_from_old_to_new(nictune):
    nictune("trial demo:server --preset spread --pairs 2 --yes -o t.json")
    trial = load(Path("t.json"))
    runs = tuple(sorted(trial.runs, key=lambda run: run.arm != "new"))
    publish(Path("t.md"), [replace(trial, runs=runs)])
    text = Path("t.md").read_text()
    assert "Moved the interrupts of" in text
    assert text.index("old: interrupts/s") < text.index("new: interrupts/s")
    publish(Path("stopped.md"), [replace(trial, runs=runs[-1:])])
    assert "Moved the interrupts of" in Path("stopped.md").read_text()
