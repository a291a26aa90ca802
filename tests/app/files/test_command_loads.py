"""Load files with commands and patterns, as people type and save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.app.files.loads import (
    applying,
    form_texts,
    load_from_field,
    load_from_form,
    read_load,
    save_load,
)
from nictune.core.errors import InputError
from nictune.core.measure.benchmarks import BENCHMARKS
from nictune.core.measure.figures import goal_for
from nictune.core.measure.own_figures import Figure
from nictune.core.yaml.text import parse_yaml
from tests.support.samples import SAMPLES
from tests.support.values import seeded

HEAD = "tool: command\nclients: [{host: a}]\n"
FIGURE = "figures: {rps: {match: '(.)'}}\n"
PIECES = ['"', "'", "\\\\", r"\d", r"\b", r"\.", " #", ": ", ", ", "{2}x", "[ab]", "%", "&", "é", "$", " "]


def load(text, encoding="utf-8"):
    return load_from_field(parse_yaml(text.encode(encoding), "load.yaml", "load file"))


def test_the_sample_has_the_usual_directions_and_combinations():
    spec = read_load(SAMPLES / "load-command-v1.yaml")
    assert spec.figures == (
        Figure("throughput", "higher", "sum", "req/s", match='"GET","([0-9.]+)"'),
        Figure("p99", "lower", "worst", "ms", json="latency.p99"),
    )
    assert (spec.time_limit, spec.warmup, goal_for(spec, "p99").more_is_better) == (120, 0, False)


@seeded(25)
@given(st.lists(st.sampled_from(PIECES), max_size=5), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_quotes_and_backslashes_stay_as_typed_in_the_file_and_the_form(tmp_path_factory, pieces, encoding):
    noise = "a".join(["", *pieces])
    pattern, command = f"({r'[0-9]+'}){noise}", f"bench {noise} \\\n  --more"
    quoted, block = pattern.replace("'", "''"), command.replace("\n", "\n  ")
    text = f"{HEAD}command: |\n  {block}\nfigures:\n  rps: {{match: '{quoted}'}}  # mine\n"
    spec = load(text.replace("\n", "\r\n"), encoding)
    assert (spec.command, spec.figures[0].match) == (command, pattern)
    assert load_from_form(applying(form_texts(spec))) == spec
    save_load(path := tmp_path_factory.mktemp("load") / "load.yaml", spec)
    assert read_load(path) == spec


@pytest.mark.parametrize("tool", BENCHMARKS)
def test_a_benchmarks_name_is_enough_and_its_command_can_be_replaced(tool, tmp_path):
    text = f"tool: {tool}\nclients: [{{host: a}}]\n"
    spec = load(f"{text}address: 10.0.0.1")
    assert spec.variables(0) == {"address": "10.0.0.1", "streams": "1", "seconds": "10"}
    save_load(tmp_path / "load.yaml", spec)
    assert "command" not in (tmp_path / "load.yaml").read_text() and read_load(tmp_path / "load.yaml") == spec
    assert load(f"{text}command: mine").figures == spec.figures
    with pytest.raises(InputError, match="lacks `address`"):
        load(text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('command: x\nfigures: {rps: {match: "(\\d+)"}}', "line 4: not valid YAML.*single quotes"),
        ('command: x\nfigures: {rps: {match: "\\b([0-9]+)"}}', "control character.*single quotes"),
        ("command: x\nfigures:\n  rps:\n    match: Requests/sec: (.+)", "line 6.*single quotes"),
        ("command: x\nfigures:\n  rps:\n    match: (\\d+) # of requests", "line 6.*for a comment"),
        ("command: x\nfigures: {rps: {match: '([[:digit:]]+)'}}", "not a regular expression"),
        ("command: x\nfigures: {rps: {match: '(a'}}", "not a regular expression"),
        ("command: x\nfigures: {rps: {match: '(a|b) (.+)'}}", "needs one group, and has 2"),
        ("command: x\nfigures: {rps: {unit: s}}", "either `match` or `json`"),
        ("command: x\nfigures: {score: {json: a}}", "Add `better: higher`"),
        ("command: x\nfigures: {p99: {json: a, better: higher}}", "A lower p99 is always better"),
        ("command: x\nfigures: {pps: {json: a}}", "one of nictune's own"),
        ("command: x", "lacks `figures`"),
        (FIGURE, "lacks `command`"),
        (f"{FIGURE}command: bench \\\n  --more", "joins these lines"),
        (f"{FIGURE}command: >\n  bench \\\n  --more\n", "joins these lines"),
        (f'{FIGURE}command: echo "a #1"', "for a comment"),
        (f"{FIGURE}command: x\nport: 8080", "port is for netperf and iperf3"),
    ],
)
def test_what_is_ambiguous_gets_its_cause(text, said):
    with pytest.raises(InputError, match=said):
        load(HEAD + text)


def test_nothing_given_is_ignored():
    with pytest.raises(InputError, match=r"command is not for netperf\. Add `tool: command`"):
        load("address: a\nclients: [{host: a}]\ncommand: x")
    with pytest.raises(InputError, match="does not use"):
        load(f"tool: command\nclients: [{{host: a, streams: 4}}]\ncommand: x\n{FIGURE}")
