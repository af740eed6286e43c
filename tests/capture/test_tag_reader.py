import os
import socket
from contextlib import closing
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tests.support.platform import eventually
from topline_capture.config import Reader
from topline_capture.tag_reader import TagLines, TagReader

STREAM = (
    b"LA 982 000001088420\r\nLR 0006 0000000018514243\r\n\xff\xfe\r\x023E7.1CBE991A14\x03982 0001"
)


@given(st.lists(st.integers(0, len(STREAM)), max_size=8))
def test_tags_survive_any_splitting(cuts):
    lines, cuts = TagLines(), [0, *sorted(cuts), len(STREAM)]
    eids = [eid for a, b in pairwise(cuts) for eid in lines.feed(STREAM[a:b])]
    assert eids == ["982000001088420", "999123456789012"]


def test_the_end_of_an_endless_line_is_not_a_tag():
    lines = TagLines()
    assert lines.feed(b"7" * 10**6) + lines.feed(b"982000001088420\r\n") == []


def test_a_serial_port():
    controller, device = os.openpty()
    with closing(TagReader(Reader(port=os.ttyname(device)))) as reader:
        eventually(lambda: reader.connected)
        os.write(controller, b"0982 000190869343\r\n")
        assert [read.eid for read in eventually(reader.take)] == ["982000190869343"]


def test_a_tcp_reader_is_reconnected():
    server = socket.create_server(("127.0.0.1", 0))
    port = f"socket://127.0.0.1:{server.getsockname()[1]}"
    with server, closing(TagReader(Reader(port=port))) as reader:
        for eid in ("982000000000001", "982000000000002"):
            with server.accept()[0] as connection:
                eventually(lambda: reader.connected)
                connection.sendall(f"{eid}\r\n".encode())
                assert [read.eid for read in eventually(reader.take)] == [eid]
            eventually(lambda: not reader.connected)
