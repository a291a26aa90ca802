"""CHANGES on the command line: --set, --preset, --profile and what goes with them."""

import functools
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ...core.errors import InputError
from ...core.load import LoadSpec
from ...core.placement import PRESETS
from ...core.plan import Balancer, Policy, When
from ..files.profiles import read_profile
from ..workflows import staging
from ..workflows.session import Session
from ..workflows.staging import Staged
from .asking import become_root
from .options import FILE


@dataclass(frozen=True)
class Changes:
    """CHANGES, as typed. Where they overlap, --set wins over --preset, and that over --profile."""

    assignments: tuple[str, ...]
    preset: str | None
    nics: tuple[str, ...]
    profile: Path | None
    policy: Policy

    @property
    def given(self) -> bool:
        return bool(self.assignments or self.preset or self.profile)

    async def stage(self, session: Session, load: LoadSpec | None = None) -> Staged:
        if not self.given:
            raise InputError("No change was given.", "Add --set KEY=VALUE, --preset NAME or --profile FILE.")
        if self.nics and not self.preset:
            raise InputError("--nic goes with --preset.", "With --set, the NIC is part of the key.")
        if self.policy.when is not When.NOW and not session.host.keeps_boot_values:
            cause = f"--when {self.policy.when}: {session.host.name} keeps no next-boot values."
            raise InputError(cause, "Change it now, and export a boot script to make it last.")
        try:
            return await self._stage(session)
        except InputError:
            if not session.sudo_would_show_more:
                raise
        await become_root(session)
        return await self._stage(session)

    async def _stage(self, session: Session) -> Staged:
        typed = [split_assignment(assignment) for assignment in self.assignments]
        staged = Staged(policy=self.policy)
        if self.profile:
            staged = await staging.stage_profile(session, staged, read_profile(self.profile))
        staged = await staging.assign_all(session, staged, [p for p in typed if staging.shapes_queues(p[0])])
        if self.preset:
            staged = staging.preset(session, staged, self.preset, self.nics)
        return await staging.assign_all(
            session, staged, [p for p in typed if not staging.shapes_queues(p[0])]
        )


def split_assignment(assignment: str) -> tuple[str, str]:
    key, equals, value = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set takes KEY=VALUE, not {assignment!r}.", "For example: --set eth2/q0/cpus=4")
    return key.strip(), value


def takes_changes(command: Callable[..., Awaitable[None]]) -> Callable[..., Coroutine[Any, Any, None]]:
    @click.option(
        "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="* matches within a key's part."
    )
    @click.option("--preset", metavar="NAME", help=f"Place queues: {', '.join(PRESETS)}.")
    @click.option("--nic", "nics", multiple=True, metavar="NIC", help="The NIC for --preset.  [default: all]")
    @click.option("--profile", type=FILE, metavar="FILE", help="Settings saved by export.")
    @click.option(
        "--irqbalance",
        type=click.Choice([balancer.value for balancer in Balancer]),
        default=Balancer.STOP.value,
        show_default=True,
        help="What pinning does about a running irqbalance.",
    )
    @click.option("--xps-follows", is_flag=True, help="Give each transmit queue's XPS the CPU of its pin.")
    @click.option(
        "--when",
        type=click.Choice([when.value for when in When]),
        default=When.NOW.value,
        show_default=True,
        help="On AIX: change the running value, the next boot's, or both.",
    )
    @functools.wraps(command)
    async def run(session: Session, irqbalance: str, xps_follows: bool, when: str, **arguments: Any) -> None:
        typed = {name: arguments.pop(name) for name in ("assignments", "preset", "nics", "profile")}
        changes = Changes(**typed, policy=Policy(Balancer(irqbalance), xps_follows, When(when)))
        await command(session, changes, **arguments)

    return run
