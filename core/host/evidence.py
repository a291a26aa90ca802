"""What a vendor's support asks for about a host and its cards. A recording keeps it for its report."""

from msgspec import Struct

Facts = dict[str, str]  # by a name for people, in the order in which they are shown


class Output(Struct, frozen=True, omit_defaults=True):
    """The host's own words, as support wants to see them."""

    title: str
    command: str
    lines: tuple[str, ...]
    nic: str = ""  # empty for the whole host


class Evidence(Struct, frozen=True, omit_defaults=True):
    system: Facts = {}
    cards: dict[str, Facts] = {}  # by NIC
    log: Output | None = None  # the kernel's messages about the cards; None if they were not read
    outputs: tuple[Output, ...] = ()
    unread: tuple[str, ...] = ()  # noun phrases, each with its reason
