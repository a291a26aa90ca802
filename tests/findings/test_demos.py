from tests.app.driving import demo
from tests.findings.simulated import fix, found


async def test_the_top_fix_of_the_server_clears_its_placement():
    async with demo() as session:
        before = await found(session)
        assert {"piled", "remote"} <= before.keys()
        await fix(session, before["piled"])
        assert not {"piled", "remote"} & (await found(session)).keys()
