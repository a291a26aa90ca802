"""Warnings of the programs and files on a host that will overwrite a change."""

from collections.abc import Iterator

from nictune.backends.site import Site, Writer
from nictune.core.display.text import listed
from nictune.core.host.settings import Values


def overwriting(writer: Writer, theirs: Values) -> str:
    changes = [f"{key} to {value or 'a value of its own'}" for key, value in theirs.items()]
    return f"{writer.name} sets {listed(changes, 3)}, {writer.when}."


def rival_notes(site: Site, values: Values) -> Iterator[str]:
    for writer, theirs in site.rivals(values).items():
        remedy = f"export it in the format {writer.export}" if writer.export else "change it there too"
        yield f"{overwriting(writer, theirs)} To keep your change, {remedy}."
