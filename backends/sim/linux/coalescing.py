"""ethtool -c and -C. Each driver's rules follow the function in the kernel's source that is named with it."""

from nictune.backends.sim.drivers import driver_of
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import NicSpec

from .offloads import on_off
from .tree import INVALID, Errno

Numbers = dict[str, int]  # by ethtool's option; a switch is 0 or 1

_WAYS = ("rx", "tx")
_SHOWN = (
    ("stats-block-usecs", "sample-interval", "pkt-rate-low", "pkt-rate-high"),
    ("rx-usecs", "rx-frames", "rx-usecs-irq", "rx-frames-irq"),
    ("tx-usecs", "tx-frames", "tx-usecs-irq", "tx-frames-irq"),
)
_ICE_RATE_LIMITS = range(4, 237)
_MLX5_MOST_FRAMES = 65535
_BNXT_STATS_STEP, _BNXT_STATS_MOST = 250_000, 1_000_000


def present(machine: Machine, card: NicSpec) -> Numbers:
    port = machine.port(card)
    return {"rx-usecs": port.rx_usecs} | driver_of(card).coalescing | port.coalescing


def show(machine: Machine, card: NicSpec) -> str:
    now = present(machine, card)
    rx, tx = (on_off(bool(now[name])) if name in now else "n/a" for name in ("adaptive-rx", "adaptive-tx"))
    groups = [*_SHOWN, *([("rx-usecs-high",)] if "rx-usecs-high" in now else [])]
    numbers = "\n".join("".join(f"{name}: {now.get(name, 'n/a')}\n" for name in group) for group in groups)
    return f"Coalesce parameters for {card.name}:\nAdaptive RX: {rx}  TX: {tx}\n{numbers}"


def change(machine: Machine, card: NicSpec, options: Numbers) -> None:
    """The kernel fills in what was not given, and does not trouble the driver if nothing differs."""
    port, now = machine.port(card), present(machine, card)
    if (asked := now | options) != now:
        taken = _RULES.get(card.driver, _igb)(machine, card, now, asked)
        defaults = driver_of(card).coalescing
        port.rx_usecs = taken["rx-usecs"]
        port.coalescing = {name: taken[name] for name in defaults if taken[name] != defaults[name]}


def _igb(machine: Machine, card: NicSpec, now: Numbers, asked: Numbers) -> Numbers:
    """Where one vector serves both directions, rx-usecs rules it and tx-usecs must stay 0."""
    driver, usecs = driver_of(card), asked["rx-usecs"]
    if asked["tx-usecs"] or usecs > driver.max_usecs or usecs in driver.refused_usecs:
        raise Errno(INVALID)
    return asked


def _ice(machine: Machine, card: NicSpec, now: Numbers, asked: Numbers) -> Numbers:
    """ice_set_rc_coalesce: no number may differ from the present one in a request that has adaptive on."""
    limit, adapts = asked["rx-usecs-high"], asked["adaptive-rx"] or asked["adaptive-tx"]
    if (limit and limit not in _ICE_RATE_LIMITS) or (adapts and limit != now["rx-usecs-high"]):
        raise Errno(INVALID)
    for way in _WAYS:
        usecs = asked[f"{way}-usecs"]
        if (asked[f"adaptive-{way}"] and usecs != now[f"{way}-usecs"]) or usecs > driver_of(card).max_usecs:
            raise Errno(INVALID)
    return asked


def _mlx5(machine: Machine, card: NicSpec, now: Numbers, asked: Numbers) -> Numbers:
    """mlx5e_ethtool_set_coalesce of Linux 6.1: a switch that moves loads the defaults, and reopens."""
    driver, taken = driver_of(card), dict(asked)
    defaults = {"rx-usecs": driver.rx_usecs} | driver.coalescing
    if any(asked[f"{w}-usecs"] > driver.max_usecs or asked[f"{w}-frames"] > _MLX5_MOST_FRAMES for w in _WAYS):
        raise Errno("Numerical result out of range")
    if moved := [way for way in _WAYS if asked[f"adaptive-{way}"] != now[f"adaptive-{way}"]]:
        taken |= {name: defaults[name] for way in moved for name in (f"{way}-usecs", f"{way}-frames")}
        machine.reset_link(card)
    return taken


def _bnxt(machine: Machine, card: NicSpec, now: Numbers, asked: Numbers) -> Numbers:
    """bnxt_set_coalesce: a request that switches adaptive off does nothing else."""
    if now["adaptive-rx"] and not asked["adaptive-rx"]:
        return now | {"adaptive-rx": 0}
    if (period := asked["stats-block-usecs"]) != now["stats-block-usecs"]:
        period = min(max(period, _BNXT_STATS_STEP), _BNXT_STATS_MOST) if period else 0
        machine.reopen(card)
    return asked | {"stats-block-usecs": period - period % _BNXT_STATS_STEP}


_RULES = {"ice": _ice, "mlx5_core": _mlx5, "bnxt_en": _bnxt}
