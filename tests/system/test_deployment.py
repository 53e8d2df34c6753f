"""Runs the commands and environments of Compose and Kubernetes as processes, under a real Prometheus."""

import json
import os
import re
import shutil
import subprocess
import urllib.parse
import urllib.request
from types import SimpleNamespace

import pytest
import yaml
from aiokafka.admin import NewTopic

from rig import Rig, until
from seqtide.local.broker import Broker, free_port
from seqtide.local.jars import KAFKA_VERSION
from seqtide.stream.metrics import REGISTRY
from system.image import Image
from system.programs import ROOT, Background, output, program

pytestmark = pytest.mark.timeout(900)  # The first test waits for the kernels to compile.
USERS_SETTINGS = {
    "SEQTIDE_WINDOW_LENGTH": "2s",
    "SEQTIDE_WINDOW_COUNT": "5",
    "SEQTIDE_TOKEN": "tea",
    "SEQTIDE_TRACK": "checkout -> purchase",
    "RECONCILE_EVERY": "2s",
}
RULES = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "deploy/grafana/dashboards/seqtide.json").read_text())["panels"]
QUERIES = [t["expr"].replace("$__rate_interval", "1m") for panel in PANELS for t in panel["targets"]]


def get(url, token=None):
    """The body of a 200, else None."""
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    try:
        with urllib.request.urlopen(request, timeout=30) as response:
            return response.read()
    except OSError:
        return None


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in USERS_SETTINGS.items()))
    arguments = "--profile", "demo", "config", "--format", "json"
    return json.loads(output("docker-compose", *arguments, cwd=folder))["services"]


def kafka_as_in(environment, folder):
    """Apache Kafka with the container's settings. `Broker` sets the addresses and the folder."""
    broker = Broker(folder)
    broker.properties = {
        k.removeprefix("KAFKA_").lower().replace("_", "."): v for k, v in environment.items()
    }
    broker.listeners = {"NETWORK": broker.address, "HOST": f"127.0.0.1:{free_port()}"}
    return broker


@pytest.fixture(scope="module")
def stack(services, image, tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("stack"), {}
    with Background(folder) as running:
        kafka = running.enter_context(kafka_as_in(services["kafka"]["environment"], folder / "kafka"))
        for name in [name for name, service in services.items() if "build" in service]:
            options[name] = image.container(services[name]["environment"], kafka.address)
            running.start(name, [image.command, *services[name]["command"]], **options[name])
        configuration = (ROOT / "deploy/prometheus/prometheus.yml").read_text().replace("15s", "1s")
        for name in ("worker-1", "worker-2"):
            address = options[name]["env"]["SEQTIDE_URL"].removeprefix("http://")
            configuration = configuration.replace(f"{name}:6066", address)
        assert "worker" not in configuration
        (folder / "prometheus.yml").write_text(configuration)
        shutil.copy(ROOT / "deploy/prometheus/alerts.yml", folder)
        address = f"127.0.0.1:{free_port()}"
        flags = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={address}",
        ]
        running.start("prometheus", [program("prometheus"), *flags], cwd=folder)

        def ask(path, **parameters):
            running.all_running()
            body = get(f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
            return json.loads(body)["data"] if body else {}

        matched = 'count(seqtide_last_reconciliation{outcome="match"} == 1) == 2'
        until(lambda: ask("query", query=matched).get("result"), "a match on both workers", 240)
        yield SimpleNamespace(running=running, options=options, ask=ask, kafka=kafka)


def test_compose_pins_its_images_and_stays_on_loopback(services):
    output("docker-compose", "config", "--quiet", cwd=ROOT)
    advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    for name, service in services.items():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert ("healthcheck" in service) == ("ports" in service)
        if "build" in service:
            assert service["read_only"] and f"//{service['environment']['SEQTIDE_BROKER']}," in advertised
            assert service["environment"].get("SEQTIDE_URL") in (None, f"http://{name}:6066")
        else:
            assert re.search(r":v?\d+\.\d+\.\d+$", service["image"])
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
    mounted = re.findall(r"- \./(\S+?):", (ROOT / "docker-compose.yml").read_text())
    assert mounted and all((ROOT / path).is_dir() for path in mounted)


def test_compose_workers_are_healthy_and_keep_ticks_behind_the_token(services, stack):
    for name in ("worker-1", "worker-2"):
        subprocess.run(services[name]["healthcheck"]["test"][1:], check=True, **stack.options[name])
        url = stack.options[name]["env"]["SEQTIDE_URL"]
        assert get(url, USERS_SETTINGS["SEQTIDE_TOKEN"]) and not get(url)


def test_every_query_of_the_dashboard_has_data(stack):
    for query in QUERIES:
        until(lambda query=query: stack.ask("query", query=query).get("result"), query)


def test_every_alert_is_evaluated_and_none_is_raised(stack):
    def rules():
        found = [rule for group in stack.ask("rules")["groups"] for rule in group["rules"]]
        return (
            found if all(rule["health"] == "ok" and rule["state"] == "inactive" for rule in found) else None
        )

    # Until a first tick has been reconciled, some rules are rightly pending.
    assert len(until(rules, "healthy rules that are not even pending")) == len(RULES)
    for name in {name for rule in RULES for name in re.findall(r"seqtide_\w+(?:\{.*?\})?", rule["expr"])}:
        assert stack.ask("query", query=name)["result"], name


def test_the_example_rule_names_what_workers_export(stack):
    example = (ROOT / "deploy/prometheus/funnel.example.yml").read_text()
    for name in set(re.findall(r"(?<!:)seqtide_\w+(?:\{.*?\})?", example)):
        assert stack.ask("query", query=name)["result"], name


def test_the_dashboard_shows_every_metric():
    names = [family.name for family in REGISTRY.collect() if family.name.startswith("seqtide_")]
    assert [name for name in names if name not in " ".join(QUERIES)] == []


def test_promtool_accepts_the_configuration_and_the_alerts_pass_their_tests():
    output("promtool", "check", "config", ROOT / "deploy/prometheus/prometheus.yml")
    output("promtool", "test", "rules", tests := ROOT / "deploy/prometheus/alerts.test.yml")
    assert all(rule["alert"] in tests.read_text() for rule in RULES)


def test_no_container_compiles_or_writes_outside_tmp(stack, image):
    for name, options in stack.options.items():
        assert "ompiling" not in stack.running.log(name)
        copied = sorted(
            file for _, _, files in os.walk(f"{options['env']['TMPDIR']}/kernels") for file in files
        )
        assert copied == sorted(path.name for path in (image.root / "kernels").rglob("*.nb?"))
    assert image.contents() == image.built


def test_the_kernels_are_not_tied_to_this_cpu(image):
    indexes = [path.read_bytes() for path in (image.root / "kernels").rglob("*.nbi")]
    assert indexes and all(b"x86-64-v3" in index or b"generic" in index for index in indexes)
    assert not any(b"+sse" in index or b"+neon" in index for index in indexes)


def pod_environment(pod, resources):
    """What the kubelet would give the pod's container."""
    (container,) = pod["containers"]
    assert pod["enableServiceLinks"] is False and container["securityContext"]["readOnlyRootFilesystem"]
    settings, secret = container["envFrom"]
    assert secret == {"secretRef": {"name": "seqtide"}}
    variables = resources["ConfigMap", settings["configMapRef"]["name"]]["data"] | USERS_SETTINGS
    for entry in container.get("env", []):
        value = entry.get("value", "10.0.0.7")
        variables[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], value)
    return container, variables


def test_kubernetes_runs_on_its_strimzi_topics(image, kafka, tmp_path):
    built = list(yaml.safe_load_all(output("kustomize", "build", ROOT / "deploy/kubernetes")))
    resources = {(found["kind"], found["metadata"]["name"]): found for found in built}
    assert not any(kind == "Secret" for kind, _ in resources)
    template, service = (
        resources["Deployment", "seqtide"]["spec"]["template"],
        resources["Service", "seqtide"],
    )
    job = resources["CronJob", "seqtide-reconcile"]["spec"]["jobTemplate"]["spec"]["template"]
    budget = resources["PodDisruptionBudget", "seqtide"]["spec"]["selector"]["matchLabels"]
    assert (
        service["spec"]["selector"] == budget == template["metadata"]["labels"] != job["metadata"]["labels"]
    )
    assert (
        resources["ServiceMonitor", "seqtide"]["spec"]["selector"]["matchLabels"]
        == service["metadata"]["labels"]
    )

    # One broker can hold only one replica.
    topics = [
        NewTopic(name, spec["partitions"], 1, topic_configs=spec["config"] | {"min.insync.replicas": "1"})
        for (kind, name), found in resources.items()
        if kind == "KafkaTopic" and (spec := found["spec"])
    ]
    rig = Rig(kafka.address, "seqtide", tmp_path)
    created = rig.admin(lambda admin: admin.create_topics(topics))
    assert [code for _, code, *_ in created.topic_errors] == [0] * 5

    worker, variables = pod_environment(template["spec"], resources)
    assert variables["SEQTIDE_URL"] == f"http://10.0.0.7:{worker['ports'][0]['containerPort']}"
    options = image.container(variables, kafka.address)
    with Background(tmp_path) as running:
        running.start("worker", [image.command, *worker["args"]], **options)
        running.start("simulator", [image.command, "simulate", "--rate", "20"], **options)
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            url = options["env"]["SEQTIDE_URL"] + worker[probe]["httpGet"]["path"]
            until(lambda url=url: running.all_running() and get(url), probe, 120)
        rig.ticks(2)
        reconciler, variables = pod_environment(job["spec"], resources)
        report = output(image.command, *reconciler["args"], **image.container(variables, kafka.address))
        assert json.loads(report)["outcome"] == "match"
        assert all("message" in json.loads(line) for line in running.log("worker").splitlines())


def test_the_overlay_in_the_docs_builds(tmp_path):
    (overlay,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/deployment.md").read_text("utf-8"), re.S)
    shutil.copytree(ROOT / "deploy", tmp_path / "seqtide/deploy")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/kustomization.yaml").write_text(overlay)
    built = output("kustomize", "build", tmp_path / "mine")
    assert (built.count("image: REGISTRY/seqtide:"), built.count("strimzi.io/cluster: orders")) == (2, 5)
    assert built.count("release: monitoring") == 2
    assert "SEQTIDE_BROKER: orders-kafka-bootstrap:9092" in built
