"""Text that names keys, which the user may have remapped."""

import re

from textual.dom import DOMNode


def hint(node: DOMNode, template: str) -> str:
    """`{undo} undoes` becomes `u undoes`. Only for our own text, never for a host's or a user's."""
    keys = getattr(node.app, "shown_keys", {})
    return re.sub(r"\{([\w.]+)\}", lambda found: keys.get(found[1], found[0]), template)
