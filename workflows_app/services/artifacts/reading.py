"""What others ask about a run's artifacts."""

from django.db.models import QuerySet

from workflows_app.config.limits import LIMITS
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Lane
from workflows_app.models import ArtifactFile, EffectRow, Run
from workflows_app.services.artifacts import store
from workflows_app.services.store.refusals import StoreFailed
from workflows_app.services.store.representations import View


class ArtifactView(View):
    id: int
    node: int
    step: str
    name: str
    pod: str
    path: str
    """Within the artifact, where each job of a Group has a folder."""
    size: int
    sha256: str
    executable: bool
    problem: str
    """Why this was not kept. Empty for a file that can be downloaded."""


def being_copied(run: Run) -> QuerySet[EffectRow]:
    return EffectRow.objects.filter(run=run, lane=Lane.TRAILING)


def are_recorded(run: Run, node: int, job: str, names: list[str]) -> bool:
    """Or never will be."""
    if not being_copied(run).filter(node=node, tag=job).exists():
        return True
    return set(names) <= set(
        ArtifactFile.objects.filter(run=run, node=node, job=job).values_list("name", flat=True)
    )


def texts_of(run: Run, node: int, pod: str, names: list[str]) -> Json:
    """For expressions: `artifacts` by name, and why others are `unread`."""
    texts, unread = {}, []
    for name in names:
        # What was not kept has been reported already.
        match list(ArtifactFile.objects.filter(run=run, node=node, pod=pod, name=name, problem="")[:2]):
            case [file] if file.size > LIMITS.stdout_bytes:
                unread.append(f"{name} is too large for expressions, by {LIMITS.describe('stdout_bytes')}.")
            case [file]:
                try:
                    texts[name] = (
                        b"".join(store.chunks_of(file)).decode("utf-8-sig", errors="replace").strip()
                    )
                except StoreFailed as error:
                    unread.append(f"{name} cannot be read. {error}")
            case [_, _]:
                unread.append(f"{name} has several files, and expressions can read only an artifact of one.")
    return {"artifacts": texts, "unread": unread}
