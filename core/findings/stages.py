"""Findings on the stages of the path. A rule says only which counts it goes by, and what they mean."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from msgspec import Struct

from nictune.core.display.text import listed, percent
from nictune.core.host.settings import Values
from nictune.core.path.counts import stage_of
from nictune.core.path.owners import Owner
from nictune.core.path.report import Amount, share_of, total_of
from nictune.core.path.stages import STAGES, CountKind

from .finding import Finding, Severity
from .observation import LOADED, SATURATED, Observation

LOST, GRAVE = 1e-5, 1e-3  # of the packets that reach a stage
GRAVE_RATE = 10  # a second
SINCE_BOOT = 100  # times a rule's least rate is its least total
# Stray packets add up over years. So a warning on totals takes this many, and this many for each day.
GRAVE_TOTAL, GRAVE_A_DAY = 1000, 100
MUCH_SHARE, MUCH_RATE = 0.1, 100  # from here, drops that may be meant or harmless are worth a warning
_DAY = 86_400


class Drops(Struct, frozen=True):
    """One rule has found these on one NIC, or on the whole host."""

    nic: str
    amounts: tuple[Amount, ...]  # the largest first; none if only the kernel's log tells of them
    owners: tuple[Owner, ...]

    @property
    def count(self) -> float:
        return total_of(self.amounts)

    @property
    def share(self) -> float | None:
        return share_of(self.amounts)

    @property
    def owner(self) -> Owner | None:
        return next((owner for owner in self.owners if not owner.logged), None)

    @property
    def logged(self) -> str:
        return next((owner.text for owner in self.owners if owner.logged), "")


class Advice(Struct, frozen=True):
    remedy: str
    fix: Values = {}
    evidence: str = ""  # beyond the counts
    title: str = ""  # where it can say more than the rule's
    mild: bool = False  # it is only a note, whatever the counts would make it


class StageRule(Struct, frozen=True):
    rule: str
    keys: tuple[str, ...]  # of one stage and one kind
    title: str  # `{nic}` is the interface, and `{are}` becomes "were" for the totals since boot
    why: str
    advise: Callable[[Observation, Drops], Advice] | str  # a text says what to do by hand
    least: float = 1  # a second
    least_share: float = LOST
    grave_share: float = GRAVE
    by_log: bool = False  # what the kernel logs of this stage is evidence enough

    def __call__(self, seen: Observation) -> Iterator[Finding]:
        report, by_nic = seen.path.at(stage_of(self.keys[0])), defaultdict(list)
        for amount in report.amounts:
            if amount.count.key in self.keys:
                by_nic[amount.nic].append(amount)
        candidates = (
            Drops(nic, tuple(amounts), tuple(owner for owner in report.owners if owner.nic in ("", nic)))
            for nic, amounts in by_nic.items()
        )
        found = [drops for drops in candidates if self._matters(seen, drops)]
        if self.by_log and not found and (drops := Drops("", (), report.owners)).logged:
            found = [drops]
        return (self._finding(seen, drops, report.name) for drops in found)

    def _matters(self, seen: Observation, drops: Drops) -> bool:
        enough = seen.over(drops.count, self.least * SINCE_BOOT if seen.since_boot else self.least)
        return enough and (drops.share is None or seen.over(drops.share, self.least_share))

    def _finding(self, seen: Observation, drops: Drops, stage: str) -> Finding:
        advice = Advice(self.advise) if isinstance(self.advise, str) else self.advise(seen, drops)
        title = advice.title or self.title.format(nic=drops.nic, are="were" if seen.since_boot else "are")
        evidence = " ".join(filter(None, (_counts(seen, drops), *_owners(drops), advice.evidence)))
        why = " ".join(filter(None, (self.why, about_interrupts(seen, stage))))
        severity = Severity.NOTE if advice.mild else self._severity(seen, drops, stage)
        return Finding(self.rule, drops.nic, severity, title, evidence, why, advice.remedy, advice.fix, stage)

    def _severity(self, seen: Observation, drops: Drops, stage: str) -> Severity:
        if not drops.amounts:
            return Severity.NOTE
        kind, grave = drops.amounts[0].count.kind, seen.over(drops.share, self.grave_share)
        if seen.since_boot:
            many = drops.count >= max(GRAVE_TOTAL, GRAVE_A_DAY * seen.counts.at / _DAY)
            return Severity.WARNING if kind is CountKind.LOSS and grave and many else Severity.NOTE
        if kind is CountKind.LOSS:
            # A CPU that is full starves all that comes after it, and must be heard first.
            symptom = STAGES[stage].above_the_nic and seen.over(seen.load(seen.counts.cpus), SATURATED)
            critical = grave and seen.over(drops.count, GRAVE_RATE) and not symptom
            return Severity.CRITICAL if critical else Severity.WARNING
        if kind is CountKind.PRESSURE:
            return Severity.WARNING if grave or drops.share is None else Severity.NOTE
        much = seen.over(drops.share, MUCH_SHARE) and seen.over(drops.count, MUCH_RATE)
        return Severity.WARNING if much else Severity.NOTE


def _counts(seen: Observation, drops: Drops) -> str:
    if not drops.amounts:
        return ""
    counts = listed([each.count.told(each.amount, seen.since_boot) for each in drops.amounts])
    counts = f"Since boot: {counts}" if seen.since_boot else counts
    return f"{counts}." if drops.share is None else f"{counts}. That is {percent(drops.share)}."


def _owners(drops: Drops) -> Iterator[str]:
    if named := [owner.words for owner in drops.owners if not owner.logged]:
        yield f"Where: {'; '.join(named)}."
    yield from (f"The kernel logged {owner.words}." for owner in drops.owners if owner.logged)


def about_interrupts(seen: Observation, stage: str) -> str:
    """People come to nictune to move interrupts, so it says when that will not help."""
    if not STAGES[stage].above_the_nic:
        return ""
    if seen.over(seen.load(seen.counts.cpus), LOADED):
        return f"The load on the CPUs may add to it.{seen.load_words(seen.counts.cpus)}"
    return "This happens above the NIC, so interrupts are not the problem."


def logged(seen: Observation, found: list[Finding]) -> Iterator[Finding]:
    """A capture's log can tell of a stage whose counters it lacks."""
    for report in seen.path.stages:
        for owner in report.owners if all(each.stage != report.name for each in found) else ():
            if owner.logged:
                yield Finding(
                    f"logged-{report.name}",
                    "",
                    Severity.NOTE,
                    f"The kernel has logged trouble at the {report.name} stage",
                    f"Its last such line is {owner.words}.",
                    f"{report.stage.about} The capture's counters show little there, or are missing.",
                    "Watch the host itself to see whether it still happens.",
                    stage=report.name,
                )
