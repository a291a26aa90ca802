"""Finds queues and CPUs on the map by what the screen shows."""

import re


class OnMap:
    def row(self, queue):
        return next(y for y, line in enumerate(self.lines) if re.match(rf".{queue}[ │]", line))

    def column(self, cpu):
        header = next(line for line in self.lines if line.startswith(" CPU "))
        return re.search(rf"(?<= ){cpu}\b", header).start()

    def cell(self, queue, cpu):
        return self.column(cpu), self.row(queue)
