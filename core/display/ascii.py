"""For terminals that have nothing but ASCII. Every stand-in is as wide as what it stands for."""

import unicodedata

_STAND_INS = {
    "*": "●◆•★✱▓",
    "o": "○◇◦⭘◌",
    ".": "·…░⋅▂",
    "_": "▁",
    "-": "─╌┄–—−▃▔╴╶",
    "=": "━═╸╺▄▅",
    ":": "▒",
    "#": "▆▇█■",
    "|": "│┃║▏▎▍▌▋▊▉▕▐↕┊╎",
    "x": "×✗",
    "u": "µ",
    "~": "≈",
    "<": "◂◀←‹≤⌫",
    ">": "▸▶→›≥❯⏎",
    "^": "↑▲▴",
    "v": "↓▼▾✓",
    '"': "“”▀",
    "'": "‘’",
    "+": "±",
}


class _Table(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        plain = unicodedata.normalize("NFKD", char)[0]
        if unicodedata.combining(char):
            plain = ""
        elif unicodedata.east_asian_width(char) in "WF":
            plain = "??"
        elif "⠀" <= char <= "⣿":  # the dots of a graph
            plain = ".:"[(code - 0x2800).bit_count() > 3]
        elif not plain.isascii():
            plain = "+" if "─" <= char <= "╿" else "?"  # the corners and joints of boxes
        return self.setdefault(code, plain)


_TABLE = _Table({ord(char): plain for plain, chars in _STAND_INS.items() for char in chars})


def to_ascii(text: str) -> str:
    return text if text.isascii() else text.translate(_TABLE)
