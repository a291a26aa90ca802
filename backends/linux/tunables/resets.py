"""What a driver loses when a change makes it restart the device."""

from collections.abc import Sequence

from nictune.backends.linux.drivers import driver_named
from nictune.core.host.host import Nic
from nictune.core.host.settings import Risk

_MOSTLY_LIVE = ("rss", "rss-fields", "gro")


def reset_risk(nic: Nic, kind: str) -> tuple[Risk, ...]:
    driver = driver_named(nic.driver)
    resets = kind in driver.restarts if kind in _MOSTLY_LIVE else kind not in driver.live
    return (Risk.RESETS_LINK,) if resets else ()


def lost_on_reopen(nic: Nic, risks: Sequence[Risk]) -> tuple[str, ...]:
    """A driver that restarts the device resets the keys that match these patterns."""
    if Risk.RESETS_LINK in risks and not driver_named(nic.driver).keeps_pins:
        return f"{nic.name}/*/cpus", f"{nic.name}/*/xps"
    return ()
