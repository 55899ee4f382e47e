from hypothesis import given
from hypothesis import strategies as st

from workflows_app.cluster.logs import Place, part_after


def stamped(second, text):
    return b"2030-01-01T01:00:%02d.123456789+01:00 %s" % (second, text)


@given(
    st.lists(st.tuples(st.integers(0, 1), st.sampled_from([b"same\n", b"\n", b"a b\r\n"])), max_size=12),
    st.lists(st.integers(0, 12), max_size=6),
    st.integers(1, 60),
)
def test_reading_a_growing_log_again_and_again_gives_each_line_once(entries, looks, chunk_size):
    lines, second = [], 0
    for pause, text in entries:
        lines.append(stamped(second := second + pause, text))
    place, read = Place(), b""

    for written in [*sorted(looks), len(lines)]:
        log = b"".join(lines[:written])
        chunks = [log[start : start + chunk_size] for start in range(0, len(log), chunk_size)]
        part = part_after(chunks, place, limit_bytes=1000)
        place, read = part.place, read + part.lines

    assert read == b"".join(text for _, text in entries)


def test_a_line_without_its_end_is_given_apart_until_it_has_one():
    first = part_after([stamped(1, b"done\n"), stamped(1, b"hal")], Place(), 1000)
    second = part_after([stamped(1, b"done\n"), stamped(1, b"half\n")], first.place, 1000)

    assert (first[:2], second[:2]) == ((b"done\n", b"hal"), (b"half\n", b""))


def test_a_flood_is_cut_to_its_ends_and_is_not_read_twice():
    flood = [stamped(1, b"%d\n" % number) for number in range(1000)]

    part = part_after(flood, Place(), limit_bytes=100)

    assert part.lines.startswith(b"0\n1\n")
    assert part.lines.endswith(b"998\n999\n")
    assert len(part.lines) < 150
    assert part_after([*flood, stamped(1, b"next\n")], part.place, 100).lines == b"next\n"


def test_a_remark_without_a_timestamp_is_kept_whole():
    assert part_after([b"failed to read the log\n"], Place(), 100).lines == b"failed to read the log\n"
