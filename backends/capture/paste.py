"""What terminals, mail programs and ticket systems do to a command's output."""

import re

PROMPT = re.compile(r"[$#%>](?: |$)")
# It marks lines that were left out, or the edge of a block of code.
GAP = re.compile(r"\s*+(?:[-.=_*~`\[\] ]{2,}+|\W{0,9}(?:…|snip|code|noformat|pre)\W{0,9})")
_COLOURS = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
_QUOTES = re.compile(r"(?m)^ {0,8}>(?: {0,3}>)*+ ?")


def unquoted(text: str) -> str:
    """Each line stays on its line, so that a message can point to it."""
    return _QUOTES.sub("", _COLOURS.sub("", text).replace("\N{NO-BREAK SPACE}", " "))
