from tests.support.linux_text import parse_retransmits


def test_the_count_is_found_by_its_name():
    snmp = "Ip: Forwarding\nIp: 2\nTcp: MaxConn OutSegs RetransSegs InErrs\nTcp: -1 900 17 0\n"
    assert parse_retransmits(snmp) == 17
    assert parse_retransmits("") is None
    assert parse_retransmits("Tcp: OutSegs\nTcp: 900") is None
