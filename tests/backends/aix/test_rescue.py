"""The rescue script is judged by the values that it leaves."""

import pytest

from tests.backends.aix.test_over_ssh import session_on
from tests.support.demo_host import proposed

pytestmark = pytest.mark.slow

CHANGES = {
    "en0/attr/mtu": "9000",
    "en1/attr/rfc1323": "1",
    "ent4/attr/hash_mode": "src_dst_port",
    "no/ipforwarding": "1",
    "ent1/q0/cpus": "4",
    "process/4242/cpus": "5",
}
# They report no error, and change nothing.
DEAF = """
chdev() { :; }
ethchan_config() { :; }
no() { case $1 in -F) command no "$@" ;; esac; }
bindintcpu() { case $1 in -q) command bindintcpu "$@" ;; esac; }
bindprocessor() { case $1 in -q) command bindprocessor "$@" ;; esac; }
"""


@pytest.fixture
async def rescue(aix):
    async with session_on(aix) as session:
        plan = (await proposed(session, *(f"{key}={value}" for key, value in CHANGES.items()))).plan
        return plan, session.platform.rescue_script(session.host, plan)


async def test_it_names_each_value_that_is_not_back_and_succeeds_once_all_are(aix, rescue):
    (plan, script), untouched = rescue, aix.everything()
    assert aix.sh("\n".join(plan.lines)).returncode == 0
    done = aix.sh(DEAF + script)
    named = {line.split()[-1].removesuffix("@boot") for line in done.stderr.splitlines()}
    assert (done.returncode, named) == (1, set(CHANGES))
    assert (aix.sh(script).returncode, aix.everything()) == (0, untouched)
