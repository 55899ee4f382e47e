"""An exploration as JUnit XML, and as one HTML page."""

from collections.abc import Iterator

from workflows_app.core.base.moments import parse_moment
from workflows_app.core.explore.findings import as_yaml
from workflows_app.core.explore.picture import limits_in_words
from workflows_app.core.kube.objects import Json
from workflows_app.models import Exploration, Run
from workflows_app.services.explore.representations import runs_of, show_exploration
from workflows_app.services.reports import junit, load_charts, page
from workflows_app.services.reports.junit import Case, Mark
from workflows_app.services.runs import queries


def _cases(shown: Json) -> Iterator[Case]:
    for each in shown["findings"]:
        mark: Mark = None if each["severity"] == "note" else "failure" if each["new"] else "skipped"
        text = (
            f"{'' if each['new'] else 'The baseline has it too. '}{each['summary']} {each['fix']['advice']}"
        )
        yield Case("findings", each["id"], mark, each["kind"], text, output="" if mark else text)
    for each in shown["experiments"]:
        if each["outcome"] in ("survived", "broke", "untouched"):  # what broke fails as a finding, once
            yield Case(
                "experiments", each["title"], None, "", "", output=f"{each['outcome']}: {each['message']}"
            )
    for group in ("inconclusive", "skipped"):
        yield from (
            Case(group, each["what"], "skipped", "", each["why"]) for each in shown["coverage"][group]
        )
    has_told = shown["phase"] == "Succeeded" or shown["reason"] == "WeaknessesFound"
    verdict = f"{shown['phase']}: {shown['message']}"
    yield Case(
        "exploration", "verdict", None if has_told else "error", shown["reason"], verdict, output=verdict
    )


def junit_of(exploration: Exploration) -> str:
    shown = show_exploration(exploration)
    properties = {name: shown[name] for name in ("id", "namespace", "phase", "reason")}
    return junit.document(
        f"explore.{shown['name']}",
        list(_cases(shown)),
        {**shown, "startedAt": shown["createdAt"]},
        properties,
    )


def _charts(run: Run | None) -> Json | None:
    loads = queries.loads_of(run, queries.nodes_with_loads(run)) if run else []
    if not (loads and (points := loads[0]["points"])):
        return None
    start, end = parse_moment(points[0]["at"]), parse_moment(points[-1]["at"]) + points[-1]["seconds"]
    return load_charts.drawn(loads[0], lambda moment: round(100 * (moment - start) / (end - start), 2))


def page_of(exploration: Exploration) -> str:
    shown = show_exploration(exploration)
    for finding in shown["findings"]:
        fix = finding["fix"]
        finding["load"] = _charts(runs_of(exploration).filter(pk=finding["evidence"]["runs"][0]).first())
        finding["patch"] = as_yaml(*filter(None, [fix["patch"], *fix["objects"]]))
    return page.rendered("exploration.html", {**shown, "limits": limits_in_words(shown["limits"])})
