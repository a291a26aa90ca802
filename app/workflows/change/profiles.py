"""Staging a profile, whose NICs and CPUs may be another host's."""

from nictune.app.files.profiles import Profile
from nictune.app.workflows.host.session import Session
from nictune.core.errors import InputError
from nictune.core.host.origin import fit

from .proposals import Staged, assign, with_choices


async def stage_profile(session: Session, staged: Staged, profile: Profile) -> Staged:
    """An error in a value names the line of the file."""
    here = fit(profile.origin, profile.settings, session.host)
    for key in sorted(profile.settings, key=lambda key: not session.platform.tunables.shapes_queues(key)):
        try:
            value = here.value(profile.settings[key])
            staged = await assign(session, staged, here.key(key), value, typed=False)
        except InputError as error:
            if key not in profile.typed:
                raise
            raise profile.typed[key].error(error.cause, error.remedy) from None
    return with_choices(staged, here.notes)
