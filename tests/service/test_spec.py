"""The OpenAPI document against the server that it describes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from limbwise_worker.attempt import attempt
from limbwise_worker.worker_registry import WorkerRegistry
from service.support import SHORT, clean_environment, post, served_by

SPEC = Path(__file__).parents[2] / "openapi" / "openapi.json"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance,ignored_auth,unsupported_method"
)


def test_the_committed_spec_is_fresh_and_whole(http):
    served = http.get("/openapi.json")
    assert served.json() == json.loads(SPEC.read_text()), "run make openapi"
    assert set(re.findall(r"#/components/schemas/(\w+)", served.text)) == set(served.json()["components"]["schemas"])


def test_every_field_and_parameter_has_an_example():
    spec = json.loads(SPEC.read_text())
    form = spec["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    models = spec["components"]["schemas"] | {"form": form}
    fields = {(model, name): field for model in models for name, field in models[model]["properties"].items()}
    calls = [call for path in spec["paths"].values() for call in path.values()]
    fields |= {(call["operationId"], each["name"]): each for call in calls for each in call.get("parameters", [])}
    assert [name for name, field in fields.items() if not re.search(r'"(examples|\$ref)"', json.dumps(field))] == []


@pytest.mark.slow
def test_schemathesis_finds_no_fault_and_no_answer_outside_the_spec(backend, tmp_path):
    backend.settings.api_keys = [key := "a-key-of-16-characters"]
    with served_by(backend) as http:
        http.headers["authorization"] = f"Bearer {key}"
        job_id = Path(post(http, **SHORT)).name
        attempt(backend, job_id, "worker")
        WorkerRegistry(backend.database, lease_s=3600).report("worker", ["cpu"])
        # Reading calls get a job that has succeeded; the others get made-up ids. No worker is there to wait for.
        (tmp_path / "schemathesis.toml").write_text(f"""
            headers = {{ Authorization = "Bearer {key}" }}
            parameters = {{ "header.Prefer" = "wait=0" }}
            [[operations]]
            include-method = "GET"
            parameters = {{ "path.id" = "{job_id}", "header.Prefer" = "wait=0" }}
        """)
        command = [Path(sys.executable).with_name("schemathesis"), "run", SPEC, "--url", str(http.base_url)]
        flags = ["--checks", CHECKS, "--phases", "examples,coverage,fuzzing", "--max-examples", "20", "--seed", "1"]
        ended = subprocess.run(
            [*command, *flags], cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
        )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert int(re.search(r"(\d+) generated", ended.stdout)[1]) > 200
