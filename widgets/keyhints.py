"""Text that names keys, which the user may have remapped."""

import re

from textual._context import active_app

KEY = re.compile(r"\{([\w.]+)=(\S+?)\}")


def hint(template: str) -> str:
    """`{undo=u}` is the key of the binding `undo`, by default `u`. A host's text must never be passed."""
    remapped: dict[str, str] = getattr(active_app.get(None), "remapped_keys", {})
    return KEY.sub(lambda found: remapped.get(found[1]) or str(found[2]), template)
