from nictune.core.remembering import while_same


def test_a_result_stands_only_for_the_very_same_objects():
    listed, one, equal = while_same(lambda *items: list(items)), {}, {}
    first = listed(one)
    assert listed(one) is first
    assert listed(one, one) == [one, one]
    assert listed(equal)[0] is equal and listed(one)[0] is one
