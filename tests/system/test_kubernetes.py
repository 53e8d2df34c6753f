"""Applies the manifests to a real Kubernetes API server, in a namespace under the `restricted` policy.

No kubelet or operator runs. Strimzi's and Prometheus's kinds are declared here with no schema.
"""

import json
import secrets
import subprocess

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from rig import until
from seqtide.local.broker import HOST, free_port
from system.programs import ROOT, Background, program

MANIFESTS = ROOT / "deploy/kubernetes"
OPERATORS_KINDS = {
    "KafkaTopic": "kafka.strimzi.io",
    "ServiceMonitor": "monitoring.coreos.com",
    "PrometheusRule": "monitoring.coreos.com",
}


def definition(kind, group):
    plural, anything = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
            ],
        },
    }


def start_api_server(running, folder):
    """Returns kubectl's options for it."""
    clients, peers = (f"http://{HOST}:{free_port()}" for _ in range(2))
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    port, token, key = free_port(), secrets.token_hex(), rsa.generate_private_key(65537, 2048)
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    (folder / "key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    server = {
        "etcd-servers": clients,
        "bind-address": HOST,
        "advertise-address": HOST,
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": folder / "tokens",
        "service-account-issuer": f"https://{HOST}:{port}",
        "service-account-key-file": folder / "key",
        "service-account-signing-key-file": folder / "key",
        "service-cluster-ip-range": "10.0.0.0/24",
        "endpoint-reconciler-type": "none",
    }
    for name, options in (("etcd", etcd), ("kube-apiserver", server)):
        running.start(name, [program(name), *(f"--{option}={value}" for option, value in options.items())])
    (folder / "kubeconfig").touch()
    return [
        f"--kubeconfig={folder / 'kubeconfig'}",
        f"--cache-dir={folder / 'cache'}",
        f"--server=https://{HOST}:{port}",
        f"--certificate-authority={folder / 'apiserver.crt'}",
        f"--token={token}",
    ]


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    with Background(folder) as running:
        command = [
            program("kubectl"),
            *start_api_server(running, folder),
            "--namespace=shop",
            "--warnings-as-errors",
        ]

        def run(*arguments, document=None, check=True):
            given = ["--filename=-"] if document else []
            done = subprocess.run(
                [*command, *arguments, *given], input=json.dumps(document), capture_output=True, text=True
            )
            assert done.returncode == 0 or not check, done.stderr
            return done

        until(
            lambda: running.all_running() and run("get", "--raw=/readyz", check=False).stdout == "ok",
            "the API",
        )
        run("create", "namespace", "shop")
        run(
            "label",
            "namespace",
            "shop",
            *(f"pod-security.kubernetes.io/{m}=restricted" for m in ("enforce", "warn")),
        )
        run("create", "serviceaccount", "default")
        for kind, group in OPERATORS_KINDS.items():
            run("apply", document=definition(kind, group))
        run("wait", "--for=condition=Established", "customresourcedefinitions", "--all")
        run("apply", "--validate=strict", "--kustomize", MANIFESTS)
        yield run


def stored(kubectl, kind, *name):
    return json.loads(kubectl("get", kind, *name, "--output=json").stdout)


def test_every_resource_is_stored_and_a_second_apply_changes_no_workload(kubectl):
    built = list(yaml.safe_load_all(kubectl("kustomize", MANIFESTS).stdout))
    kinds = ",".join({resource["kind"] for resource in built})
    assert {(r["kind"], r["metadata"]["name"]) for r in built} == {
        (r["kind"], r["metadata"]["name"]) for r in stored(kubectl, kinds)["items"]
    }
    kubectl("apply", "--validate=strict", "--kustomize", MANIFESTS)
    assert stored(kubectl, "deployment", "seqtide")["metadata"]["generation"] == 1


def test_the_pods_are_admitted_and_laxer_or_mistyped_ones_are_not(kubectl):
    job = stored(kubectl, "cronjob", "seqtide-reconcile")["spec"]["jobTemplate"]
    for owner in (stored(kubectl, "deployment", "seqtide"), job):
        spec = owner["spec"]["template"]["spec"]

        def refusal(spec):
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec}
            return kubectl(
                "create", "--dry-run=server", "--validate=strict", document=pod, check=False
            ).stderr

        assert refusal(spec) == ""
        assert "violates PodSecurity" in refusal(spec | {"securityContext": {}})
        assert "unknown field" in refusal(spec | {"volume": []})


def test_kube_prometheus_stack_would_select_the_monitor_and_the_rules(kubectl):
    selected = stored(kubectl, "servicemonitors,prometheusrules", "--selector=release=kube-prometheus-stack")
    assert len(selected["items"]) == 2
