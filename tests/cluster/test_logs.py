import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.kube import pod
from tests.support.waiting import wait_for
from workflows_app.cluster.errors import Invalid, NotFound
from workflows_app.cluster.excerpt import Excerpt
from workflows_app.cluster.logs import read_log
from workflows_app.cluster.write import create


def test_a_long_log_keeps_its_head_and_tail(cluster, kubectl, namespace):
    lines = "".join(f"{number}\n" for number in range(1, 20001))
    shell = "seq 20000; trap exit TERM; sleep 600 & wait"
    create(cluster, pod(namespace, "talker", shell, {"stdout": lines, "run-for": "10m"}))
    kubectl("wait", "--for=condition=Ready", "pod/talker")
    wait_for(lambda: kubectl("logs", "talker") == lines)

    assert read_log(cluster, namespace, "talker", "main", limit_bytes=len(lines)) == lines.encode()
    excerpt = read_log(cluster, namespace, "talker", "main", limit_bytes=12)
    assert excerpt == b"1\n2\n3\n\n[... %d bytes omitted ...]\n20000\n" % (len(lines) - 12)
    with pytest.raises(Invalid, match="previous terminated container"):
        read_log(cluster, namespace, "talker", "main", limit_bytes=12, previous=True)
    with pytest.raises(NotFound):
        read_log(cluster, namespace, "absent", "main", limit_bytes=12)


@given(st.lists(st.binary(max_size=20)), st.integers(0, 60))
def test_an_excerpt_does_not_depend_on_how_output_was_split(chunks, limit):
    split, whole = Excerpt(limit), Excerpt(limit)
    for chunk in chunks:
        split.add(chunk)
    whole.add(b"".join(chunks))
    assert bytes(split) == bytes(whole)
