"""What a refusal means. Exit codes are not documented, so the message is matched, and always quoted."""

import re

from nictune.backends.transports.requests import Answers, Reply
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.display.text import printable
from nictune.core.host.cpulist import ANY
from nictune.core.host.host import Host
from nictune.core.host.keys import is_boot_key

_MEANINGS = {
    "0514-062|device is busy": "The device is in use. With --when boot it changes at the next reboot.",
    "0514-018|not valid|[Oo]ut of range": "The host does not accept this value.",
    "1485-514": "This level of AIX also wants -K for this tunable. Run the command by hand with -K added.",
    "1485-513": "This level of AIX takes no -K for this tunable. Run the command by hand without it.",
    "ethchan_config.*not found": "The host lacks ethchan_config. Use --when boot instead.",
    "not supported": "The host does not support this.",
    "[Pp]ermission|privilege": "This takes root.",
}


def _quoted(reply: Reply) -> str:
    return printable(" ".join(reply.output.split()))[:300] or f"nothing, with exit status {reply.status}"


def quote_reply(answers: Answers, query: Run) -> str:
    reply = answers.replies.get(query)
    return f"`{query.line}` said: {_quoted(reply)}" if reply else f"`{query.line}` was not answered"


def explain(step: Step, reply: Reply) -> str:
    text = _quoted(reply)
    meaning = next((meaning for pattern, meaning in _MEANINGS.items() if re.search(pattern, text)), "")
    return f"{meaning} ({text})" if meaning else text


def drift_cause(host: Host, key: str) -> str:
    kind = host.settings[key].kind
    if kind == "level":
        released = host.value(key) == ANY
        return "an adapter reset, a change of CPUs, or `bindintcpu -u`" if released else "another bindintcpu"
    if kind == "process":
        return "the application itself, or another administrator"
    if kind == "attribute":
        return "a chdev or smit by another administrator"
    if is_boot_key(key):
        return "an edit of /etc/tunables/nextboot, or another administrator"
    return "tunrestore, a start-up script, or another administrator"
