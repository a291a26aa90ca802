"""Coalescing on a real card, behind an ethtool that behaves as ice and as mlx5 do."""

from pathlib import Path

import pytest

from tests.lab.cli import apply, undo

pytestmark = pytest.mark.lab

STAND_IN = Path(__file__).with_name("awkward-ethtool").read_text()
READ = "cat /run/awkward/adaptive; /usr/sbin/ethtool -c eth2 | sed -n 's/^rx-usecs://p'"
TRIPS = ((["on", "50"], "rx-usecs=10", ["off", "10"]), (["off", "64"], "adaptive-rx=on", ["on"]))


def test_both_round_trips_end_where_they_began_as_ice_and_as_mlx5(guest):
    guest.afterwards("rm -r /usr/local/sbin/ethtool /run/awkward; /usr/sbin/ethtool -C eth2 rx-usecs 3")
    guest.sh(
        f"mkdir -p /run/awkward /usr/local/sbin; cat > /usr/local/sbin/ethtool <<'END'\n{STAND_IN}END\n"
        "chmod +x /usr/local/sbin/ethtool"
    )
    for driver in ("ice", "mlx5"):
        for start, change, changed in TRIPS:
            guest.sh(f"""
                echo {driver} > /run/awkward/driver; echo {start[0]} > /run/awkward/adaptive
                /usr/sbin/ethtool -C eth2 rx-usecs {start[1]}""")
            apply(f"eth2/coalesce/{change}")
            assert guest.sh(READ).split()[: len(changed)] == changed, driver
            assert "Undone" in undo().stdout
            assert guest.sh(READ).split() == start, driver
