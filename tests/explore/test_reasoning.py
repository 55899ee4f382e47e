"""From manifests to experiments, and from their evidence to findings."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.explore.applications import Application, chain, fan_out, service
from workflows_app.core.base.limits import Limits
from workflows_app.core.explore import calls, copies, workflows
from workflows_app.core.explore.agenda import Agenda
from workflows_app.core.explore.course import Course, Ending
from workflows_app.core.explore.experiments import Experiment, Trial
from workflows_app.core.explore.picture import results_of, verdict
from workflows_app.core.explore.reading import Ended, trial_of
from workflows_app.core.explore.request import Brief
from workflows_app.core.explore.survey import Pod, survey_of
from workflows_app.core.expressions import render
from workflows_app.core.faults.holding import NO_LAST_COUNTS
from workflows_app.core.faults.image import pull_advice
from workflows_app.core.language.loader import load
from workflows_app.services.faults.injectors.scripts.observe import Tally


def course_of(application, live=False, **asked):
    """As after a baseline in which each guessed edge had 20 calls a second."""
    survey, brief = (
        survey_of(yaml.safe_load_all(application.manifests)),
        Brief(**{"urls": [application.url], **asked}),
    )
    survey.nodes = 2
    for number, workload in enumerate(survey.workloads.values()):
        workload.pods = [
            Pod(name=f"{workload.name}-{at}", uid="", node="a", addresses=[f"10.0.{number}.{at}"], restarts=0)
            for at in range(workload.replicas)
        ]
    seen = calls.guessed(survey, [application.url])
    for edge in seen.edges:
        edge.calls_per_second = 20
    limits = brief.limits(0, 10)
    return Course(
        brief=brief, live=live, namespace="here", survey=survey, calls=seen, limits=limits, load_rate=20
    )


def trial(words, outcome="broke", errors=30, restarted=None, **more):
    action, workload, *dependencies = words.split()
    flags = {name: more.pop(name) for name in ("stays_broken", "is_blocked", "substitutes") if name in more}
    errors *= outcome == "broke"
    return Trial(
        experiment=Experiment(action=action, workload=workload, dependencies=dependencies),
        run=f"{words} {outcome}",
        outcome=outcome,
        failed_requests=bool(errors),
        figures={"requests": 100, "errors": errors, "p95": 10, **more},
        restarted=restarted or {},
        **flags,
    )


def twice(*arguments, **more):
    return [trial(*arguments, **more)] * 2


def found(application, trials):
    course = course_of(application)
    course.trials = trials
    return {finding.id for finding in results_of(course).findings}


HANG = {"p95": 5000, "callsWaiting": 9}
STUCK = {"stays_broken": True}
CASES = {
    "a lone pod": (twice("kill ledger"), {"single-point-of-failure.ledger"}),
    "once is no finding": ([trial("kill ledger"), trial("kill ledger", "survived")], set()),
    "nor with a doubtful run": ([trial("kill ledger"), trial("kill ledger", "inconclusive")], set()),
    "two experiments, one cause": ([trial("roll front"), trial("kill front")], {"unsafe-rollout.front"}),
    "a drain of careless pods": ([trial("roll front"), trial("drain front")], {"unsafe-rollout.front"}),
    "a blocked drain": (twice("drain audit", errors=0, is_blocked=True), {"node-loss.audit"}),
    "a hang": (twice("cut orders billing", **HANG), {"missing-timeout.orders.billing"}),
    "a hang behind a timeout": (
        [*twice("cut orders billing", callsWaiting=9, callsStuck=9), trial("refuse orders billing")],
        {"missing-timeout.orders.billing"},
    ),
    "someone else's hang": (
        twice("cut orders billing", p95=5000, callsWaiting=0),
        {"hard-dependency.orders.billing"},
    ),
    "a dial that outlives its call": (
        twice("cut orders billing", callsWaiting=9, callsStuck=0),
        {"hard-dependency.orders.billing"},
    ),
    "two retries": (twice("refuse billing ledger", "survived", refusedPerSecond=60), set()),
    "a storm that is passed on": (
        [
            *twice("refuse orders billing", "survived", refusedPerSecond=160),
            *twice("refuse ledger audit", "survived", refusedPerSecond=170),
        ],
        {"retry-storm.orders.billing"},
    ),
    "a storm on a storm": (
        [
            *twice("refuse orders billing", "survived", refusedPerSecond=100),
            *twice("refuse ledger audit", "survived", refusedPerSecond=500),
        ],
        {"retry-storm.orders.billing", "retry-storm.ledger.audit"},
    ),
    "a caller that never reconnects": (
        [trial("kill audit", **STUCK), trial("refuse ledger audit", **STUCK)],
        {"no-recovery.ledger.audit"},
    ),
    "a callee that comes back empty": (
        [*twice("kill audit", **STUCK), trial("refuse ledger audit", "survived")],
        {"no-recovery.audit"},
    ),
    "nobody is blamed before the edge is tried": (twice("kill audit", **STUCK), set()),
    "a back-off after restarts is no lack of recovery": (
        twice("away audit", errors=0, restarted={"ledger": 2}, **STUCK),
        {"cascading-restart.ledger"},
    ),
    "slowness is no weakness": (twice("slow orders billing"), set()),
}


@pytest.mark.parametrize("case", CASES)
def test_who_is_blamed(case):
    trials, wanted = CASES[case]

    assert found(chain(weak=True), trials) == wanted


def test_a_suspicion_is_repeated_at_once_but_only_once():
    course = course_of(chain(weak=True))
    first = Agenda(course).next()
    course.trials = [trial("kill ledger")]
    second = Agenda(course).next()
    course.trials.append(trial("kill ledger", "survived"))

    assert (first.name, second.name, Agenda(course).next().name) == (
        "kill.ledger",
        "kill.ledger",
        "roll.front",
    )
    assert [gap.what for gap in results_of(course).coverage.inconclusive] == [
        "single-point-of-failure.ledger",
        "lose a pod of ledger",
    ]


@pytest.mark.parametrize(
    ("db", "substitutes", "pairs"),
    [("untouched", ["db"], ["pair.catalog.cache.db"]), ("broke", ["db"], []), ("survived", [], [])],
)
@pytest.mark.parametrize("first_tries", [[], ["inconclusive"], ["unwell"]])
def test_a_pair_needs_two_survived_faults_of_which_one_covers(db, substitutes, pairs, first_tries):
    course = course_of(fan_out(weak=True))
    course.trials = [trial(f"refuse catalog {to}", each) for to in ("cache", "db") for each in first_tries]
    course.trials += [trial("refuse catalog cache", "survived"), trial("refuse catalog db", db)]
    course.trials.append(trial("reroute catalog cache", "survived", substitutes=substitutes))

    assert [each.name for each in Agenda(course).waiting if each.action == "pair"] == pairs


@settings(max_examples=15)
@given(st.randoms(use_true_random=False))
def test_whatever_the_runs_show_it_ends_and_accounts_for_every_experiment(random):
    course = course_of(fan_out(weak=True))
    planned = {each.title for each in Agenda(course).waiting}
    while experiment := Agenda(course).next():
        outcome = random.choice(["survived", "broke", "untouched", "inconclusive", "refused", "unwell"])
        words = " ".join([experiment.action, experiment.workload, *experiment.dependencies])
        course.trials.append(trial(words, outcome, stays_broken=random.random() < 0.1))
        assert len(course.trials) < 4 * len(planned)
    course.ending = Ending(reason="Completed")

    coverage = results_of(course).coverage

    assert planned <= {*coverage.tried, *(gap.what for gap in coverage.skipped + coverage.inconclusive)}


def node(phase="Succeeded", **fields):
    return {"phase": phase, "message": "", "inEffectSeconds": 4, **fields}


def window(kind, reason=""):
    figures = {"requests": 80, "errors": 40 * bool(reason), "errorRate": 0.5, "p95": 9, "recoverySeconds": 0}
    return {"kind": kind, "reason": reason, "message": "", **figures}


@pytest.mark.parametrize(
    ("fault", "before", "during", "outcome"),
    [
        (node(evidence={"connectionsRefused": 80}), "", "SloViolated", "broke"),
        (node(evidence={"connectionsRefused": 80}), "", "", "survived"),
        (node(evidence={"connectionsRefused": 0}), "", "SloViolated", "untouched"),
        (node("Failed", evidence={"connectionsRefused": 80}), "", "SloViolated", "inconclusive"),
        (node(evidence={"connectionsRefused": 80}), "SloViolated", "SloViolated", "inconclusive"),
        (node(evidence={"connectionsRefused": 80}), "", "LoadNotReached", "inconclusive"),
    ],
)
def test_a_failure_counts_only_with_an_effect_and_health_before(fault, before, during, outcome):
    course = course_of(chain(weak=True))
    users = node(load={"windows": [window("before", before), window("fault", during), window("after")]})
    run = Ended("id", "Failed", "SloViolated", "", {"users": users, "fault": fault})

    assert (
        trial_of(course, trial("refuse orders billing").experiment, run, course.survey, {}).outcome == outcome
    )


@pytest.mark.parametrize("live", [False, True])
def test_every_experiment_and_replay_lints_and_keeps_the_url_as_typed(live):
    url = "http://portal/?q=${{ run.id }}&r='\"$(x)"
    course = course_of(fan_out(weak=True), live, urls=[url])
    course.trials = [
        *twice("kill cache"),
        *twice("roll db"),
        *twice("drain rates"),
        *twice("cut catalog db", **HANG),
        *twice("refuse portal prices", refusedPerSecond=500, **STUCK),
        *twice("away rates", restarted={"prices": 1}),
        *twice("pair catalog cache db"),
    ]
    findings = results_of(course).findings
    experiments = [*Agenda(course_of(fan_out(weak=True))).waiting, trial("reroute catalog cache").experiment]
    texts = [json.dumps(workflows.of_experiment(course, each)) for each in experiments]

    assert len({finding.kind for finding in findings}) == 9
    for text in (*texts, json.dumps(workflows.baseline(course)), *(finding.replay for finding in findings)):
        users = next(each for each in load(text, "it", Limits()).spec["templates"] if each["name"] == "users")
        assert render(users["load"]["url"], {}) == url


def trying_fixes():
    course = course_of(fan_out(weak=True), fix=True, budget="1s")
    course.trials = [*twice("refuse portal prices", **STUCK), *twice("away rates", restarted={"prices": 1})]
    course.started_at = 1
    course.choose(course.survey, 100)
    return course


def test_a_caller_that_never_reconnects_is_restarted_after_a_fix_to_its_dependency():
    templates = load(json.dumps(trying_fixes().turn.workflow), "it", Limits()).spec["templates"]

    patched = [each["patch"]["target"]["name"] for each in templates if "patch" in each]
    assert patched == ["prices", "portal"]


def test_a_patch_that_breaks_a_new_copy_too_is_not_proven_and_ends_nothing():
    course, unwell = trying_fixes(), Ended("run", "Failed", "BaselineUnhealthy", "", {})

    for _ in range(2):
        course.on_end(unwell, course.survey)
        course.choose(course.survey, 100)

    assert (course.fixes, course.copies) == ({"cascading-restart.prices": ("run", False)}, 2)
    assert course.ending.reason == "BudgetSpent"


def test_a_store_gets_advice_and_never_a_second_replica():
    parts = [service("web", {"to": "cache"}), service("cache", replicas=1)]
    parts[1][0]["spec"]["template"]["spec"]["containers"][0]["image"] = "docker.io/library/redis:7"
    course = course_of(Application(parts, "http://web/", set(), set()))
    course.trials = twice("kill cache")

    (finding,) = results_of(course).findings

    assert (finding.fix.patch, "holds data" in finding.fix.advice) == (None, True)


@pytest.mark.parametrize(
    ("trials", "known", "reason", "wanted"),
    [
        (twice("kill ledger"), [], "Completed", ("Failed", "WeaknessesFound")),
        (twice("kill ledger"), ["single-point-of-failure.ledger"], "Completed", ("Succeeded", "Completed")),
        (twice("refuse orders billing"), [], "BudgetSpent", ("Succeeded", "BudgetSpent")),
        ([trial("kill ledger", "refused")], [], "Completed", ("Failed", "NothingToTry")),
        ([trial("kill ledger", "survived")], [], "StayedBroken", ("Failed", "StayedBroken")),
    ],
)
def test_the_verdict(trials, known, reason, wanted):
    course = course_of(chain(weak=True), known=known)
    course.trials, course.ending = trials, Ending(reason=reason)

    assert verdict(course, results_of(course))[:2] == wanted


def test_a_slow_baseline_does_not_spend_the_budget():
    course = course_of(chain(weak=True), budget="1m")
    limits, course.limits = course.limits, None
    course.choose(course.survey, now=1000)
    course.limits, course.turn = limits, None

    course.choose(course.survey, now=2000)

    assert course.turn.experiment.title == "lose a pod of ledger"


def test_a_spent_budget_ends_it_and_says_what_was_not_tried():
    course = course_of(chain(weak=True), budget="1m")
    course.started_at = 1000

    course.choose(course.survey, now=1060)

    skipped = {gap.what: gap.why for gap in results_of(course).coverage.skipped}
    assert (course.turn, skipped["lose a pod of ledger"]) == (None, "the budget was spent")


@pytest.mark.parametrize(
    ("phase", "message", "tries"),
    [
        ("Failed", "its lease ran out", 3),
        ("Succeeded", f"web {NO_LAST_COUNTS}.", 3),
        ("Failed", "Not injected." + pull_advice("ErrImagePull"), 1),
    ],
)
def test_an_observer_that_fails_is_tried_again_unless_its_image_is_missing(phase, message, tries):
    course = course_of(chain(weak=True))
    survey, course.limits = course.survey, None
    observer = {workflows.OBSERVER: {"phase": phase, "message": message}}

    while not course.blind:
        course.choose(survey, 1)
        course.on_end(Ended("run", phase, "", message, observer), survey)

    assert (course.turns, course.blind) == (tries, message)


def test_calls_come_from_addresses_and_not_from_names():
    course = course_of(chain(weak=True))  # audit, billing, front, ledger and orders are 10.0.0 to 10.0.4
    next(route for route in course.survey.routes if route.service == "ledger").addresses = ["10.96.0.9"]
    rates = {
        "10.0.2.0>10.96.0.9:80": 6,
        "10.0.2.1>10.0.3.0:8080": 4,
        "10.0.0.0:8080<10.0.3.0": 0,
        "10.0.2.0>192.0.2.1:443": 1,
        "10.0.2.0:8080<10.9.9.9": 20,
        "10.9.9.1>10.0.4.0:8080": 1,
        "callsWaiting": 0,
    }

    seen = calls.observed(course.survey, [], rates, load_rate=20)

    assert seen.pairs == {("front", "ledger"): 10, ("ledger", "audit"): 0}
    assert (seen.entries, seen.outside) == (["front"], {"front": ["192.0.2.1:443"]})
    assert seen.reached() == {"front", "ledger", "audit"}


def test_sockets_are_counted_as_calls():
    listening = (
        "LISTEN 0 9 *:8080 *:*\nESTAB 0 0 127.0.0.1:5 127.0.0.1:6\nTIME-WAIT 0 0 10.0.0.1:1 10.0.0.9:80\n"
    )
    kept = "ESTAB 0 0 10.0.0.1:2 10.0.0.2:5432 cubic data_segs_out:{}\n"
    new = "SYN-SENT 0 1 10.0.0.1:3 10.0.0.3:80\nCLOSE-WAIT 1 0 [::ffff:10.0.0.1]:8080 [::ffff:10.0.0.4]:7\n"
    tally = Tally()

    tally.take(listening + kept.format(100), 0)
    tally.take(listening + kept.format(110) + new, 1)
    early = dict(tally.peaks)
    tally.take(listening + kept.format(130) + new, 5)

    assert tally.calls == {
        "10.0.0.1>10.0.0.2:5432": 30,
        "10.0.0.1>10.0.0.3:80": 1,
        "10.0.0.4>10.0.0.1:8080": 1,
    }
    assert (early, tally.peaks) == (
        {"callsWaiting": 0, "callsStuck": 0},
        {"callsWaiting": 1, "callsStuck": 1},
    )


def test_a_copy_leaves_the_namespace_that_its_manifests_name():
    addresses = ["db.prod.svc.cluster.local:5432", "http://db.prod/", "db.prod.example.com", "mail.prod.svc"]
    manifests = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "prod"}},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "db", "namespace": "prod"}},
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "c"},
            "data": {"to": " ".join(addresses)},
        },
    ]
    spec = load(yaml.safe_dump_all(manifests), "it", Limits()).spec

    moved = render(copies.manifests_in(copies.holding(spec)), {"run": {"namespace": "copy"}})

    assert [each["metadata"].get("namespace") for each in moved] == ["copy", None]
    assert moved[1]["data"]["to"].split() == [
        "db.copy.svc.cluster.local:5432",
        "http://db.copy/",
        *addresses[2:],
    ]
    assert copies.relocated(["http://db.prod.svc:80/a"], spec, to="") == ["http://db:80/a"]
