"""Applies, failures, aborts, rollbacks, outside edits, foreign objects and crashes, mixed at random."""

from random import Random

import pytest

from tests.support.environment import Environment, kept
from tests.support.product import Pullcord, Run
from tests.support.waiting import wait_for
from tests.support.workflows import config_map, step
from workflows_app.cluster.read import list_objects

NAMES = "abcde"
LIFETIMES = ["run", "revision", "revision", "workflow", "forever"]


class Model:
    """What the lifetimes say, written down without the keeper."""

    def __init__(self):
        self.values, self.holders, self.foreign = {}, {}, {}

    def apply(self, revision, contents):
        """Whether every object could be applied."""
        for name, keep, value in contents:
            if name in self.foreign:
                return False
            revisions = {holder for holder in self.holders.get(name, ()) if isinstance(holder, int)}
            self.values[name], self.holders[name] = (
                value,
                revisions | {revision} if keep == "revision" else {keep},
            )
        return True

    def release(self, is_over):
        for name, holders in list(self.holders.items()):
            self.holders[name] = {holder for holder in holders if not is_over(holder)}
            if not self.holders[name]:
                self.forget(name)

    def end_run(self, revision, succeeded):
        self.release(
            lambda holder: holder == "run" or (succeeded and isinstance(holder, int) and holder != revision)
        )

    def forget(self, name):
        self.values.pop(name, None)
        self.holders.pop(name, None)


class Team:
    """Each action is done to the real thing and to the model."""

    def __init__(self, environment, cluster, api_proxy, random):
        self.environment, self.cluster, self.api_proxy, self.random = environment, cluster, api_proxy, random
        self.kubectl, self.model, self.revisions = environment.kubectl, Model(), {}

    def live(self):
        items = list_objects(self.cluster, "v1", "ConfigMap", self.environment.namespace).items
        return {item["metadata"]["name"]: item for item in items if item["metadata"]["name"] in NAMES}

    def start(self, also=()):
        names = [*self.random.sample([name for name in NAMES if name not in self.model.foreign], 2), *also]
        contents = [(name, self.random.choice(LIFETIMES), self.random.choice("12")) for name in names]
        # Repairs have tests of their own; here an outside edit is to stay until the next apply.
        steps = [
            kept(name, config_map(name, v=value), keep=keep, drift="ignore") for name, keep, value in contents
        ]
        run = self.environment.run(step("first", "Approval"), *steps, step("last", "Approval"))
        self.revisions[run["revision"]] = contents
        return run

    def answer(self, run, gate, action):
        run.post(f"nodes/{run.until(gate, reason='AwaitingApproval')['id']}/{action}")

    def finish(self, run, ending):
        revision = run["revision"]
        if not self.model.apply(revision, self.revisions[revision]):
            ending = "collide"
            run.ends("Failed", "AlreadyExists")
        elif ending == "abort":
            run.until("last", reason="AwaitingApproval")
            run.abort().ends("Aborted")
        else:
            self.answer(run, "last", ending)
            run.ends("Succeeded" if ending == "approve" else "Failed")
        self.model.end_run(revision, succeeded=ending == "approve")

    def go_through(self, run, ending):
        self.answer(run, "first", "approve")
        self.finish(run, ending)

    def succeed(self):
        self.go_through(self.start(), "approve")

    def fail(self):
        self.go_through(self.start(), "reject")

    def abort(self):
        self.go_through(self.start(), "abort")

    def roll_back(self):
        self.go_through(
            self.environment.roll_back(revision=self.random.choice(sorted(self.revisions))), "approve"
        )

    def crash_between_recording_and_applying(self, aborted=False):
        run, server = self.start(), self.environment.server
        run.until("first", reason="AwaitingApproval")
        self.api_proxy.cut()
        self.answer(run, "first", "approve")
        wait_for(run.outcomes, what="the intent")
        if aborted:
            run.abort()
        server.process.kill()
        self.api_proxy.restore()
        self.environment.server = server.pullcord.serve()
        run = Run(self.environment.server, run.id)
        run.ends("Aborted") if aborted else self.finish(run, "approve")

    def crash_after_an_abort(self):
        self.crash_between_recording_and_applying(aborted=True)

    def delete_the_workflow(self):
        self.environment.delete()
        self.model.release(lambda holder: holder != "forever")
        self.check()
        self.succeed()

    def edit_from_outside(self):
        for name in self.random.sample(sorted(self.model.values), min(1, len(self.model.values))):
            self.kubectl("patch", f"configmap/{name}", '--patch={"data": {"v": "edited"}}')
            self.model.values[name] = "edited"

    def delete_from_outside(self):
        name = self.random.choice([*self.model.foreign, *self.model.values] or NAMES)
        self.kubectl("delete", f"configmap/{name}", "--ignore-not-found")
        self.model.forget(name)
        self.model.foreign.pop(name, None)
        return name

    def collide_with_a_foreign_object(self):
        name = self.delete_from_outside()
        self.kubectl("create", "-f-", input=config_map(name, v="theirs"))
        self.model.foreign[name] = self.live()[name]
        self.go_through(self.start(also=[name]), "approve")

    def check(self):
        live = self.live()
        assert {name: live.pop(name, None) for name in self.model.foreign} == self.model.foreign
        assert {name: item["data"]["v"] for name, item in live.items()} == self.model.values


@pytest.mark.parametrize(
    ("seed", "crash"), [(1, Team.crash_between_recording_and_applying), (2, Team.crash_after_an_abort)]
)
def test_at_rest_the_cluster_holds_exactly_what_the_lifetimes_say(
    cluster, kubectl, namespace, api_proxy, tmp_path, seed, crash
):
    random = Random(seed)
    actions = [
        Team.succeed,
        Team.fail,
        Team.abort,
        Team.roll_back,
        Team.edit_from_outside,
        Team.delete_from_outside,
    ] * 4
    actions += [Team.collide_with_a_foreign_object, Team.delete_the_workflow] * 2 + [crash]
    random.shuffle(actions)

    with Pullcord(tmp_path / "pullcord", api_proxy.kubeconfig, PULLCORD_LEASE="3s") as pullcord:
        team = Team(Environment(pullcord.serve(), namespace, kubectl), cluster, api_proxy, random)
        for action in [Team.succeed, *actions]:
            print(action.__name__, team.model.holders)
            action(team)
            team.check()
