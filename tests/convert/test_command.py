import re

import pytest

from tests.convert.files import SAMPLES, Result, engine, text_of
from tests.support.product import Pullcord

TOOLS = {"frisbee": "Frisbee", "litmus": "Litmus", "argo": "Litmus"}


@pytest.fixture
def offline(tmp_path):
    with Pullcord(tmp_path, tmp_path / "no-kubeconfig") as installation:
        yield installation


def test_it_prints_a_workflow_that_lints_and_lists_the_rest(offline):
    done = offline("convert", SAMPLES["litmus"])

    assert done.code == 0, done.stderr
    assert (
        f"dropped: {SAMPLES['litmus']}:27:15: spec.experiments[0].spec.components.env[6]: HOME_MADE"
        in done.stderr
    )
    assert offline("lint", offline.file(done.stdout)).code == 0


def test_a_workflow_with_a_lost_check_is_refused_until_its_entry_is_deleted(offline):
    done = offline("convert", offline.file(engine("pod-delete", spec={"annotationCheck": "true"})))

    refused = offline("lint", offline.file(done.stdout))
    accepted = offline("lint", offline.file(re.sub(r"(?m)^  - .*annotationCheck.*\n", "", done.stdout)))

    assert (done.code, refused.code, accepted.code) == (1, 2, 0), done.stdout
    assert "this was not converted" in refused.stderr


def test_several_experiments_go_into_a_folder_and_over_no_file(offline):
    both, folder = offline.file(text_of(engine("pod-delete"), engine("node-restart"))), offline.folder / "new"

    printed, written, again = (offline("convert", both, *more) for more in ([], *[["--into", folder]] * 2))

    assert (printed.code, written.code, again.code) == (2, 1, 2)
    assert "--into" in printed.stderr
    assert "exists already" in again.stderr
    refused = {path.name: "unconverted:" in path.read_text() for path in folder.iterdir()}
    assert refused == {"test.yaml": False, "test~2.yaml": True}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["examples/hello.yaml"], "there is nothing of Frisbee, Litmus or MCAD to convert"),
        ([SAMPLES["frisbee"], SAMPLES["litmus"]], "convert them apart"),
        (["absent.yaml"], "cannot read the file"),
    ],
)
def test_other_files_are_refused(offline, files, message):
    done = offline("convert", *files)

    assert (done.code, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_file_as_windows_saves_it_gives_the_same(offline):
    text, file = SAMPLES["frisbee"].read_text(), offline.folder / "input"
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))

    assert offline("convert", file).stdout.replace(f"{offline.folder}/", "") == Result(text).text


@pytest.mark.parametrize("sample", SAMPLES)
def test_lint_names_the_tool(offline, sample):
    done = offline("lint", SAMPLES[sample])

    # The wrapper has no name, so it cannot even be applied.
    assert done.code == (2 if sample == "argo" else 0)
    assert len(re.findall(f"{TOOLS[sample]}.*pullcord convert", done.stdout + done.stderr)) == 1


@pytest.mark.parametrize("sample", SAMPLES)
def test_without_the_crd_the_refusal_names_the_tool(server, namespace, sample):
    text = SAMPLES[sample].read_text().replace("generateName: nightly-", "name: nightly")

    done = server.cli("run", server.pullcord.file(text.replace("namespace: chaos", "")), "-n", namespace)

    assert done.code == 2
    assert re.search(f"does not serve .*It is for {TOOLS[sample]}; `pullcord convert`", done.stderr), (
        done.stderr
    )


def test_the_api_says_that_a_file_can_be_converted_and_converts_it(server):
    source = SAMPLES["argo"].read_text()

    checked, done = (
        server.http.post(route, json={"source": source}).json() for route in ("validate", "convert")
    )

    (workflow,) = done["workflows"]
    assert (checked["convertibleFrom"], done["tool"], workflow["valid"]) == ("Litmus", "Litmus", True)
    assert {"line": 49, "fate": "dropped"}.items() <= next(
        note for note in done["notes"] if "monitoring" in note["path"]
    ).items()
    assert server.http.post("validate", json={"source": workflow["source"]}).json() == {
        "valid": True,
        "errors": [],
        "hasCron": True,
    }
