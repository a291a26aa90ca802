from tests.support.demo_host import demo


async def test_an_adapter_is_not_spared_where_that_would_lose_its_traffic():
    async with demo("aix") as session:
        watcher = session.monitor.subscribe()
        for _ in range(3):
            await session.clock.sleep(1)
            frame = await watcher.tick(["ent1"], spared=["ent1"])
        assert frame.nics["ent1"].rx.packets > 0
