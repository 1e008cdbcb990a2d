import subprocess
import tomllib

import kubernetes_validate
import pytest

from pickapart.config.file import load_config
from pickapart.records.status import STAGES
from support.deployment import DEPLOY, manifests


@pytest.fixture(scope="module")
def objects():
    return {(each["kind"], each["metadata"]["name"]): each for each in manifests()}


def pods(objects):
    return {name: each["spec"]["template"]["spec"] for (kind, name), each in objects.items() if kind == "Deployment"}


def test_every_built_in_kind_meets_its_schema(objects):
    checked = [each for each in objects.values() if not each["apiVersion"].startswith("keda.sh/")]
    assert len(checked) == len(objects) - len(STAGES) - 1
    for each in checked:
        kubernetes_validate.validate(each, kubernetes_validate.utils.latest_version(), strict=True)


@pytest.mark.parametrize("stage", STAGES)
def test_keda_scales_each_pool_by_its_queue_and_keeps_one_worker(objects, stage):
    scaled = objects["ScaledObject", stage]["spec"]
    (trigger,) = scaled["triggers"]
    (secret,) = objects["TriggerAuthentication", trigger["authenticationRef"]["name"]]["spec"]["secretTargetRef"]
    redis = objects["Service", "redis"]
    (password,) = pods(objects)["redis"]["containers"][0]["env"]

    assert pods(objects)[scaled["scaleTargetRef"]["name"]]["containers"][0]["args"] == ["worker", stage]
    assert "replicas" not in objects["Deployment", stage]["spec"]
    assert scaled["minReplicaCount"] == 1
    assert trigger["metadata"]["listName"] == f"rq:queue:{stage}"
    assert trigger["metadata"]["host"] == f"redis.{redis['metadata']['namespace']}.svc"
    assert trigger["metadata"]["port"] == str(redis["spec"]["ports"][0]["port"])
    assert secret == {"parameter": "password", **password["valueFrom"]["secretKeyRef"]}


def test_one_feeds_window_can_call_for_the_whole_pool(objects):
    window = min(feed.window for feed in load_config(DEPLOY / "kubernetes/pickapart.toml").feeds.values())
    for stage in STAGES:
        scaled = objects["ScaledObject", stage]["spec"]
        assert int(scaled["triggers"][0]["metadata"]["listLength"]) * scaled["maxReplicaCount"] <= window


def test_no_pod_is_root_and_every_volume_exists(objects):
    for pod in pods(objects).values():
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        for volume in pod.get("volumes", ()):
            claim = volume.get("persistentVolumeClaim")
            key = ("PersistentVolumeClaim", claim["claimName"]) if claim else ("ConfigMap", volume["configMap"]["name"])
            assert key in objects


def test_redis_stays_inside_the_cluster_and_will_not_start_without_a_password(objects):
    assert all("type" not in each["spec"] for (kind, _), each in objects.items() if kind == "Service")
    command = pods(objects)["redis"]["containers"][0]["command"]
    run = subprocess.run(["/bin/sh", *command[1:]], env={"PASSWORD": "", "PATH": "/nowhere"}, capture_output=True)
    assert run.returncode and b"PASSWORD" in run.stderr


def test_the_image_has_the_projects_version(objects):
    version = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]["version"]
    images = {pod["containers"][0]["image"] for name, pod in pods(objects).items() if name != "redis"}
    assert images == {f"pickapart:{version}"}
