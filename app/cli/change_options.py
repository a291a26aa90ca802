"""CHANGES on the command line: --set, --preset, --profile and what goes with them."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import click

from nictune.app.files.profiles import read_profile
from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.default_ports import ports_to_place
from nictune.app.workflows.change.profiles import stage_profile
from nictune.app.workflows.change.proposals import Proposal, Staged
from nictune.app.workflows.host.session import Session
from nictune.core.change.plan import Balancer, Policy, When
from nictune.core.display.text import listed
from nictune.core.errors import InputError
from nictune.core.host.keys import is_boot_key, key_matches, running_key
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.placement.presets import PRESETS

from .options import FILE, Decorator, gathered
from .prompts import become_root


@dataclass(frozen=True)
class Changes:
    """Where they overlap, --set wins over --preset, and that over --profile."""

    assignments: tuple[str, ...]
    preset: str | None
    nics: tuple[str, ...]
    profile: Path | None
    irqbalance: str
    xps_follows: bool
    when: str

    @property
    def given(self) -> bool:
        return bool(self.assignments or self.preset or self.profile)

    @property
    def policy(self) -> Policy:
        return Policy(Balancer(self.irqbalance), self.xps_follows, When(self.when))

    async def stage(self, session: Session, load: LoadSpec | None = None) -> Staged:
        if not self.given:
            raise InputError("No change was given.", "Add --set KEY=VALUE, --preset NAME or --profile FILE.")
        if self.nics and not self.preset:
            raise InputError("--nic goes with --preset.", "With --set, the NIC is part of the key.")
        if self.when != When.NOW and not session.host.keeps_boot_values:
            cause = f"--when {self.when}: {session.host.name} keeps no next-boot values."
            raise InputError(cause, "Change it now, and export a boot script to make it last.")
        try:
            return await self._stage(session, load)
        except InputError:
            if not session.sudo_would_show_more:
                raise
        await become_root(session)
        return await self._stage(session, load)

    async def _stage(self, session: Session, load: LoadSpec | None) -> Staged:
        typed = [split_assignment(assignment) for assignment in self.assignments]
        staged = Staged(policy=self.policy)
        if self.profile:
            staged = await stage_profile(session, staged, read_profile(self.profile))
        shapes_queues = session.platform.tunables.shapes_queues
        staged = await proposals.assign_all(session, staged, [p for p in typed if shapes_queues(p[0])])
        if self.preset:
            nics, why = (self.nics, "") if self.nics else await ports_to_place(session, load)
            staged = proposals.with_choices(proposals.preset(session, staged, self.preset, nics), [why])
        return await proposals.assign_all(session, staged, [p for p in typed if not shapes_queues(p[0])])

    def refuse_unasked_boot_values(self, session: Session, proposal: Proposal) -> None:
        """Nobody reads this plan, and such a value comes into force untested, with no timer to guard it."""
        if self.when != When.NOW:
            return
        saved = proposals.saved_for_boot(session, proposal)
        if unasked := [key for key in saved if not self._names(session, key)]:
            keys = listed([running_key(key) for key in unasked], 3)
            raise InputError(
                f"{keys} would be saved for the next boot, which --yes does only when asked to.",
                "Add --when boot or --when both, or write @boot after the key in --set.",
            )

    def _names(self, session: Session, key: str) -> bool:
        """--set must give the next-boot key as such, for its own device or for one above that."""
        for pattern, _ in map(split_assignment, self.assignments):
            owner, _, rest = pattern.lower().partition("/")
            ports = session.host.ports(owner) if session.host.find_nic(owner) else ()
            patterns = (f"{name}/{rest}" for name in (owner, *(port.name for port in ports)))
            if is_boot_key(rest) and any(key_matches(each, key.lower()) for each in patterns):
                return True
        return False


def split_assignment(assignment: str) -> tuple[str, str]:
    key, equals, value = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set takes KEY=VALUE, not {assignment!r}.", "For example: --set eth2/q0/cpus=4")
    return key.strip(), value


def _choice(flag: str, default: StrEnum, about: str) -> Decorator:
    values = click.Choice([member.value for member in type(default)])
    return click.option(flag, type=values, default=default.value, show_default=True, help=about)


takes_changes = gathered(
    "changes",
    Changes,
    click.option(
        "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="* matches within a key's part."
    ),
    click.option("--preset", metavar="NAME", help=f"Place queues: {', '.join(PRESETS)}."),
    click.option(
        "--nic",
        "nics",
        multiple=True,
        metavar="NIC",
        help="The NIC for --preset, or for a .link file.  [default: the load's, or the busy ones]",
    ),
    click.option("--profile", type=FILE, metavar="FILE", help="Settings saved by export."),
    _choice(
        "--irqbalance",
        Balancer.AUTO,
        "What pinning does about a running irqbalance. auto stops it, unless it has bans to add to.",
    ),
    click.option("--xps-follows", is_flag=True, help="Give each transmit queue's XPS the CPU of its pin."),
    _choice("--when", When.NOW, "On AIX: change the running value, the next boot's, or both."),
)
