"""Run by askpass.sh: hands one question of a ProxyCommand to nictune, and prints the answer."""

import json
import os
import socket
import sys

_PASSED_OVER = 3


def main() -> None:
    question = [os.environ.get("SSH_ASKPASS_PROMPT", ""), " ".join(sys.argv[1:])]
    with socket.socket(socket.AF_UNIX) as nictune:
        nictune.connect(os.environ["NICTUNE_ASKPASS"])
        nictune.sendall(f"{json.dumps(question)}\n".encode())
        answer = json.loads(nictune.makefile().readline() or sys.exit(1))
    if answer is None:
        sys.exit(_PASSED_OVER)
    sys.stdout.buffer.write(f"{answer}\n".encode(errors="surrogateescape"))


if __name__ == "__main__":
    main()
