"""What people should know about a valid file that holds no workflow, before they run it."""

from collections.abc import Iterator

from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.language.importers.chaos_mesh import LONGEST_STEP
from workflows_app.core.language.other_tools import CONVERT_IT, convertible_from, tool_of
from workflows_app.core.schema.workflow import Definition


def _remarks(template: Json) -> Iterator[str]:
    if template.get("deadline") == LONGEST_STEP:
        lasts = f"it lasts until the run is aborted, or for {LONGEST_STEP} at most"
        yield f"{template['name']} has no duration, so {lasts}"
    if dig(template, "apply", "helm") or dig(template, "apply", "kustomize"):
        yield "it has not been rendered; `pullcord plan` does that, and shows its objects"
    manifests = dig(template, "apply", "manifests")
    named = set()
    for manifest in manifests if isinstance(manifests, list) else []:
        if source := convertible_from(manifest):
            if source not in named:
                yield f"this is a {source} file, whose objects a run only applies and deletes; {CONVERT_IT}"
            named.add(source)
        elif tool := tool_of(str(dig(manifest, "apiVersion")), str(dig(manifest, "kind"))):
            yield (
                f"{manifest['kind']} {dig(manifest, 'metadata', 'name')} is for {tool.name}. pullcord only "
                f"applies it and deletes it again, and does not run its steps; {tool.advice}"
            )


def remarks_on(definition: Definition) -> list[str]:
    templates = definition.spec["templates"] if definition.borrows_name else []
    return [remark for template in templates for remark in _remarks(template)]
