"""Finds and merges kubeconfig files as kubectl does, and picks one context. It never writes."""

import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from workflows_app.cluster.errors import BadKubeconfig
from workflows_app.core.objects import Json

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True, slots=True)
class Context:
    name: str
    namespace: str
    cluster: Json
    user: Json
    in_cluster: bool = False

    @property
    def server(self) -> str:
        server = str(self.cluster["server"]).rstrip("/")
        return server if "://" in server else f"https://{server}"


def find_context(kubeconfig: str | None, name: str | None) -> Context:
    wanted = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = [Path(part).expanduser().absolute() for part in wanted.split(os.pathsep) if part]
    if present := [path for path in paths if os.access(path, os.F_OK)]:
        return _select(present, name)
    if not kubeconfig and not name and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _pod_context()
    raise BadKubeconfig(f"there is no kubeconfig at {wanted}")


def _select(paths: list[Path], name: str | None) -> Context:
    sections: dict[str, dict[str, Json]] = {"context": {}, "cluster": {}, "user": {}}
    for path in paths:
        document = _read(path)
        name = name or document.get("current-context")
        try:
            for section, entries in sections.items():
                for entry in document.get(f"{section}s") or []:
                    entries.setdefault(str(entry["name"]), _anchored(entry.get(section) or {}, path.parent))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise BadKubeconfig(f"{path} is not a kubeconfig: its {section}s are malformed") from error

    where = ", ".join(map(str, paths))
    known = ", ".join(sections["context"]) or "none"
    if not name:
        raise BadKubeconfig(f"{where} sets no current context; choose one (it has: {known})")
    name = str(name)
    if (context := sections["context"].get(name)) is None:
        raise BadKubeconfig(f"{where} has no context {name!r} (it has: {known})")
    cluster = sections["cluster"].get(str(context.get("cluster")), {})
    if not cluster.get("server"):
        raise BadKubeconfig(f"context {name!r} in {where} names no cluster with a server address")
    user = sections["user"].get(str(context.get("user")), {})
    return Context(name, str(context.get("namespace") or "default"), cluster, user)


def _read(path: Path) -> Json:
    try:
        document = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise BadKubeconfig(f"cannot read the kubeconfig {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a credential.
        mark = getattr(error, "problem_mark", None)
        raise BadKubeconfig(
            f"{path} is not valid YAML" + (f" (line {mark.line + 1})" if mark else "")
        ) from None
    if not isinstance(document, dict):
        raise BadKubeconfig(f"{path} is not a kubeconfig")
    return document


def _anchored(entry: Json, folder: Path) -> Json:
    """Paths are relative to the file that holds them."""
    entry = entry | {field: str(folder / entry[field]) for field in _PATH_FIELDS if entry.get(field)}
    if (plugin := entry.get("exec")) and os.sep in plugin["command"]:
        entry["exec"] = plugin | {"command": str(folder / plugin["command"])}
    return entry


def _pod_context() -> Context:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
    except OSError as error:
        raise BadKubeconfig("there is no kubeconfig, and this pod has no service account token") from error
    cluster = {
        "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt"),
    }
    return Context("in-cluster", namespace, cluster, {"tokenFile": str(SERVICE_ACCOUNT / "token")}, True)
