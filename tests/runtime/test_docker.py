"""The container files, as far as they can be checked without an engine.

`ray/test_cluster.py` runs their node script.
"""

import json
import os
import shutil
import subprocess
import tomllib

import pytest

from tests.runtime.trials import ROOT

DOCKER = ROOT / "docker"
STEPS = [line.split() for line in (DOCKER / "Dockerfile").read_text().splitlines() if line]


def run(*command, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def compose_config(**variables):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")
    return run(
        "docker-compose", "-f", DOCKER / "compose.yaml", "config", "--format=json", **variables
    )


def test_the_copied_files_exist_and_hold_all_that_a_build_reads():
    sources = {source for step in STEPS if step[0] == "COPY" for source in step[1:-1]}
    allowed = (DOCKER / "Dockerfile.dockerignore").read_text().split()
    assert all((ROOT / source).exists() and f"!{source}" in allowed for source in sources)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert {"pyproject.toml", "tnsearch", project["readme"]} <= sources
    assert set(project.get("license-files", ())) <= sources
    assert os.access(DOCKER / "node.sh", os.X_OK)


def test_the_image_does_not_run_as_root():
    assert [step[1] for step in STEPS if step[0] == "USER"] == ["tnsearch"]


def test_compose_file():
    done = compose_config(RAY_AUTH_TOKEN="secret")
    assert done.returncode == 0, done.stderr
    config = json.loads(done.stdout)
    services = config["services"]
    assert config["networks"]["cluster"]["internal"]
    for name, service in services.items():
        assert not {"ports", "network_mode", "container_name"} & set(service)
        assert service["environment"]["RAY_AUTH_TOKEN"] == "secret"
        assert service["command"][:2] == ["node.sh", name]
        assert ROOT.samefile(service["build"]["context"])
        assert (ROOT / service["build"]["dockerfile"]).is_file()
    assert ("runs", "/work/runs") in [
        (v["source"], v["target"]) for v in services["head"]["volumes"]
    ]
    assert services["worker"]["deploy"]["replicas"] == 2


def test_compose_requires_a_token():
    done = compose_config()
    assert done.returncode != 0
    assert "RAY_AUTH_TOKEN" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["head"], "RAY_AUTH_TOKEN"), (["worker"], "HOST:PORT"), ([], "usage")]
)
def test_a_node_says_what_it_lacks(arguments, cause):
    done = run(DOCKER / "node.sh", *arguments)
    assert done.returncode != 0
    assert cause in done.stderr
