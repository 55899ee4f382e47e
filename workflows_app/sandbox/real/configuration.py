"""The configuration files of containerd, the pod network, the kubelet and DNS."""

import json

from workflows_app.sandbox.control_plane import CONTEXT, NODE_IP
from workflows_app.sandbox.packages import locate
from workflows_app.sandbox.real.images import PAUSE_IMAGE
from workflows_app.sandbox.real.isolation import STATE

POD_NETWORK = "10.213.1.0/24"


def write_configuration(cgroup: str) -> None:
    (STATE / "cni").mkdir()
    (STATE / "cni" / "10-pods.conflist").write_text(json.dumps(_pod_network()))
    (STATE / "containerd.toml").write_text(_containerd())
    (STATE / "kubelet.json").write_text(json.dumps(_kubelet(cgroup)))
    (STATE / "Corefile").write_text(_dns())


def _pod_network() -> dict[str, object]:
    addresses = {"type": "host-local", "subnet": POD_NETWORK, "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": "pods0", "isGateway": True, "hairpinMode": True, "ipam": addresses}
    return {"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]}


def _containerd() -> str:
    plugin = locate("host-local")
    return f"""\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{PAUSE_IMAGE}"
  restrict_oom_score_adj = true
  disable_apparmor = true
  disable_hugetlb_controller = true
  cni = {{ bin_dir = "{plugin.parent if plugin else ""}", conf_dir = "{STATE}/cni" }}
"""


def _kubelet(cgroup: str) -> dict[str, object]:
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": False},
            "x509": {"clientCAFile": f"{STATE}/ca.crt"},
        },
        "authorization": {"mode": "AlwaysAllow"},
        "tlsCertFile": f"{STATE}/server.crt",
        "tlsPrivateKeyFile": f"{STATE}/server.key",
        "cgroupDriver": "cgroupfs",
        "cgroupRoot": f"/{cgroup}",
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "resolvConf": "",
        "clusterDNS": [NODE_IP],
        "clusterDomain": "cluster.local",
        "maxPods": 250,
        "kubeAPIQPS": 500,
        "kubeAPIBurst": 1000,
        "podLogsDir": f"{STATE}/pod-logs",
        "volumePluginDir": f"{STATE}/volume-plugins",
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "50Mi"},
        "oomScoreAdj": 0,
    }


def _dns() -> str:
    return f"""\
. {{
  bind {NODE_IP}
  kubernetes cluster.local {{
    kubeconfig {STATE}/internal.kubeconfig {CONTEXT}
  }}
}}
"""
