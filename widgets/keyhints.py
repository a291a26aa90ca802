"""Keys by name, which the user may remap, and text that names them."""

import re

from textual._context import active_app
from textual.binding import Binding

KEY = re.compile(r"\{([\w.]+)=(\S+?)\}")


def hint(template: str) -> str:
    """`{undo=u}` is the key of the binding `undo`, by default `u`. A host's text must never be passed."""
    remapped: dict[str, str] = getattr(active_app.get(None), "remapped_keys", {})
    return KEY.sub(lambda found: remapped.get(found[1]) or str(found[2]), template)


def named_key(keys: str, name: str, about: str, action: str = "", footer: str = "") -> Binding:
    """Help, the palette and remapping go by `name`, whose last part is the action unless one is given."""
    action = action or name.rpartition(".")[2]
    return Binding(keys, action, footer or about, show=bool(footer), tooltip=about, id=name)
