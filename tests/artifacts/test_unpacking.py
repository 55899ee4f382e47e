import io
import tarfile

import pytest

from workflows_app.core.base.limits import Limits
from workflows_app.core.results.artifacts import located
from workflows_app.services.artifacts.unpacking import PastTheLimit, Unpacking


def archive_of(members):
    """Bytes make a file, and text a link."""
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name, content in {"./out": None, **members}.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
            else:
                member.type, member.linkname = (
                    (tarfile.SYMTYPE, content) if content else (tarfile.DIRTYPE, "")
                )
            archive.addfile(member, io.BytesIO(content) if member.size else None)
    return io.BytesIO(stream.getvalue())


def unpacking(**limits):
    return Unpacking("out", Limits(**limits), lambda content: (content.read().decode(), ""))


@pytest.mark.parametrize(
    "name", ["out/../../x", "../x", "/etc/x", "other/x", "out/..\\x", "out/a\nb", "out/\udcff", "out//x"]
)
def test_a_name_that_could_lead_elsewhere_is_reported_and_the_rest_is_kept(name):
    (subject := unpacking()).read(archive_of({name: b"bad", "./out/a..b": b"good"}))

    refused, kept = subject.entries
    assert (refused.path, refused.key, "is not safe" in refused.problem) == ("", "", True)
    assert refused.problem.isprintable()
    assert (kept.path, kept.key) == ("a..b", "good")


@pytest.mark.parametrize(
    ("target", "outcome"),
    [
        ("../a", "first"),
        ("../hop", "first"),
        ("../../out/a", "first"),
        ("/out/a", "is outside"),
        ("../../secret", "is outside"),
        ("link", "is no file of"),
        ("..", "is no file of"),
    ],
)
def test_a_link_is_followed_only_among_the_artifacts_files(target, outcome):
    (subject := unpacking()).read(archive_of({"out/sub/link": target, "out/hop": "a", "out/a": b"first"}))

    (link,) = (entry for entry in subject.entries if entry.path == "sub/link")
    assert outcome in (link.key or link.problem)


@pytest.mark.parametrize("third", [b"3", "a"], ids=["file", "link"])
@pytest.mark.parametrize(
    ("limits", "setting"),
    [({"artifact_bytes": 2}, "ARTIFACT_BYTES"), ({"artifact_files": 2}, "ARTIFACT_FILES")],
)
def test_a_limit_is_reached_and_not_passed(limits, setting, third):
    unpacking(**limits).read(archive_of({"out/a": b"1", "out/b": b"2"}))

    with pytest.raises(PastTheLimit, match=f"PULLCORD_MAX_{setting}"):
        (subject := unpacking(**limits)).read(archive_of({"out/a": b"1", "out/b": b"2", "out/c": third}))
    assert [entry.key for entry in subject.entries] == ["1", "2"]


def test_uses_of_one_step_do_not_overwrite_each_other_in_a_download():
    files = [{"step": step, "node": node, "name": "n", "path": "f"} for node, step in enumerate("abb")]

    assert [place for place, _ in located(files)] == ["a/n/f", "b/1/n/f", "b/2/n/f"]
