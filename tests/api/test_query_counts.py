import shutil
import sqlite3
from contextlib import closing

from tests.support.access import inside


def test_a_list_costs_as_many_queries_for_fifty_rows_as_for_one(server, varied_run, namespace, tmp_path):
    run, home = varied_run(server), server.pullcord.home
    shutil.copy(home / "secret-key", tmp_path)
    with (
        closing(sqlite3.connect(home / "pullcord.sqlite3")) as source,
        closing(sqlite3.connect(tmp_path / "pullcord.sqlite3")) as copy,
    ):
        source.backup(copy)
    routes = [
        *(f"{each}?namespace={namespace}" for each in ("runs", "workflows")),
        *(f"runs/{run.id}/{part}" for part in ("nodes", "jobs", "probes", "resources", "events", "logs")),
        *(f"workflows/{namespace}/test/revisions", "tokens", "users", "audit"),
    ]

    settings = {**server.pullcord.settings, "PULLCORD_HOME": str(tmp_path)}
    costs = inside(settings, "-m", "tests.api.query_counts", server.token, run.id, *routes)

    assert [route for route, (one, many) in costs.items() if one["rows"] > 1 or many["rows"] < 49] == []
    assert {
        route: many["queries"][:12]
        for route, (one, many) in costs.items()
        if len(many["queries"]) != len(one["queries"])
    } == {}
