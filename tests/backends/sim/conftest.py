import shlex

import pytest

from nictune.backends.connection import Options, connect
from nictune.backends.target import DemoTarget
from nictune.core.change.command import Run, Write
from nictune.core.change.plan import Policy
from nictune.core.counters.rates import frame_between
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.placement.presets import preset


class MemoryStore(dict):
    load = dict.get
    save = dict.__setitem__


class Demo:
    """A demo host, driven through the Linux platform."""

    def __init__(self, connection, host):
        self.connection, self.host = connection, host
        self.transport, self.platform = connection.transport, connection.platform
        self.sleep = connection.clock.sleep

    async def survey(self):
        self.host = await self.platform.survey(self.host)
        return self.host

    async def value(self, key):
        return (await self.survey()).value(key)

    async def counters(self):
        return (await self.platform.sample(self.host, [nic.name for nic in self.host.nics])).counters

    async def frame(self, seconds=2):
        before = await self.counters()
        await self.sleep(seconds)
        return frame_between(before, await self.counters())

    async def run(self, line):
        words = shlex.split(line)
        command = Write(words[3], words[1]) if words[0] == "echo" else Run(tuple(words))
        return await self.transport.change(command)

    async def apply(self, wanted):
        wanted = self.platform.complete(await self.survey(), wanted, Policy())
        for planned in self.platform.plan(self.host, wanted).steps:
            for step in self.platform.resolve(self.host, planned) if planned.late else [planned]:
                reply = await self.transport.change(step.command)
                assert reply.ok, (step.command.line, reply.output)
                self.host = await self.platform.settle(self.host, step)

    async def spread(self):
        await self.apply(preset(self.host, "spread", self.host.nics).wanted)

    def load_run(self, streams=(40,), **options):
        clients = tuple(Client(f"client{n}", count) for n, count in enumerate(streams))
        options = {"address": self.host.nics[0].addresses[0], "seconds": 2} | options
        return self.connection.load_run(LoadSpec(clients=clients, **options), self.host)

    async def load(self, streams=(40,), **options):
        run = self.load_run(streams, **options)
        await run.start()
        await self.sleep(run.result().spec.seconds)
        await run.finish()
        return run.result()


@pytest.fixture
def store():
    return MemoryStore()


@pytest.fixture
def open_demo(store):
    async def opened(name, read_only=False):
        connection = await connect(DemoTarget(name), Options(read_only=read_only, hurry=True), store)
        return Demo(connection, await connection.platform.survey())

    return opened


@pytest.fixture
async def server(open_demo):
    return await open_demo("server")


@pytest.fixture
async def tuned(server):
    await server.spread()
    return server


@pytest.fixture
async def router(open_demo):
    return await open_demo("router")
