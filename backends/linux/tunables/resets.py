"""What a driver loses when a change makes it restart the device."""

from collections.abc import Sequence

from ....core.host import Nic
from ....core.settings import Risk
from ..drivers import driver_named


def reset_risk(nic: Nic, kind: str) -> tuple[Risk, ...]:
    return () if kind in driver_named(nic.driver).live else (Risk.RESETS_LINK,)


def lost_on_reopen(nic: Nic, risks: Sequence[Risk]) -> tuple[str, ...]:
    """Patterns of the keys that this driver resets when it restarts the device."""
    if Risk.RESETS_LINK in risks and not driver_named(nic.driver).keeps_pins:
        return f"{nic.name}/*/cpus", f"{nic.name}/*/xps"
    return ()
