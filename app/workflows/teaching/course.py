"""Beginning a demo's lesson or exercise, and what to take next."""

from msgspec import Struct

from nictune.app.files.lessons import lessons
from nictune.app.workflows.host.session import Session
from nictune.backends.demos import MYSTERY, demo_name, own_scenario
from nictune.core.lessons.lesson import Lesson

from .rehearsal import Rehearsal, checkpoint_of, put_back, rehearse, twin_of


class Sequel(Struct, frozen=True):
    demo: str  # as `nictune demo` takes it
    words: str


async def begin(session: Session) -> Rehearsal | None:
    """A demo with a lesson or an exercise is reset, but not before its lesson has proved sound."""
    scenario = own_scenario(session.transport)
    assert scenario
    if lesson := scenario.lesson or lessons().get(demo_name(session.transport)):
        return await begin_lesson(session, lesson)
    if scenario.exercise:
        await start_afresh(session)
    return None


async def begin_lesson(session: Session, lesson: Lesson) -> Rehearsal:
    rehearsal = await rehearse(session, lesson)
    await put_back(session, rehearsal.checkpoints[0])
    return rehearsal


async def start_afresh(session: Session) -> None:
    async with twin_of(session) as twin:
        await put_back(session, checkpoint_of(twin))


def sequel(session: Session) -> Sequel | None:
    """The lessons follow each other, and after them come the mysteries. A teacher's own has no sequel."""
    scenario = own_scenario(session.transport)
    assert scenario
    name, order = demo_name(session.transport), list(lessons())
    if name == f"{MYSTERY}-{scenario.seed}":
        return Sequel(f"{MYSTERY}@{(scenario.seed + 1) % 10**9}", "next mystery")
    if name not in order:
        return None
    later = order[order.index(name) + 1 :]
    return Sequel(later[0], "next lesson") if later else Sequel(f"{MYSTERY}@1", "a mystery")
