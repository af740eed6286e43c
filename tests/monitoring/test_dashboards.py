import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import psycopg
import pytest

from tests.support.commands import topline
from tests.support.compose import ROOT, tool
from tests.support.platform import eventually
from topline_monitoring.dashboards import FILES

DASHBOARDS = [json.loads(file.read_text()) for file in FILES]
PANELS = [panel for each in DASHBOARDS for panel in each["panels"]]
PANELS += [
    {"title": note["name"], "targets": [note["target"]]}
    for each in DASHBOARDS
    for note in each.get("annotations", {}).get("list", [])
]


def as_grafana(demo):
    password = demo.addresses["grafana_database_password"]
    return psycopg.connect(
        demo.addresses["database_url"], user="topline_grafana", password=password, autocommit=True
    )


def ask_prometheus(demo, query):
    tool("prometheus")
    url, query = (
        f"{demo.addresses['prometheus_url']}/api/v1/query",
        query.replace("$__rate_interval", "10m"),
    )
    result = httpx.get(url, params={"query": query}).raise_for_status().json()["data"]["result"]
    return [sample for sample in result if sample["value"][1] != "NaN"]


@pytest.mark.parametrize("panel", PANELS, ids=[panel["title"] for panel in PANELS])
def test_every_panel_has_data_during_the_demo(demo, panel):
    (target,) = panel["targets"]
    if "expr" in target:
        eventually(lambda: ask_prometheus(demo, target["expr"]), patience_s=300)
        return
    query = re.sub(
        r"\$__timeFilter\(([\w.]+)\)", r"\1 > now() - interval '3 days'", target["rawSql"]
    )
    with as_grafana(demo) as grafana:
        ask = lambda: grafana.execute(query.replace("$farm", "1")).fetchall()  # noqa: E731
        eventually(lambda: any(row[-1] is not None or "what_to_do" in query for row in ask()))


def test_every_metric_that_an_alert_uses_exists_and_none_names_an_animal(demo):
    rules = (ROOT / "monitoring/topline_monitoring/prometheus/rules.yml").read_text()
    scraped = httpx.get(demo.addresses["metrics_url"]).text
    for name in set(re.findall(r"\btopline_\w+", rules)):
        assert f"# TYPE {name} " in scraped
    assert not re.search(r"999\d{12}\"", scraped)
    eventually(lambda: ask_prometheus(demo, "nv_inference_request_failure"))


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM topline.passages", "CREATE TABLE herd.mine ()", "SELECT * FROM topline.devices"],
)
def test_grafana_s_role_only_reads_and_not_the_tokens(demo, statement):
    with as_grafana(demo) as grafana, pytest.raises(psycopg.errors.InsufficientPrivilege):
        grafana.execute(statement)


class MockGrafana(BaseHTTPRequestHandler):
    def answer(self, body):
        self.send_response(200 if self.headers["Authorization"] == "Bearer good" else 401)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        kinds = {"one": "prometheus", "two": "prometheus", "sql": "grafana-postgresql-datasource"}
        sources = [
            {"name": name, "uid": f"uid-{name}", "type": kind} for name, kind in kinds.items()
        ]
        self.answer(sources if self.path == "/grafana/api/datasources" else [])

    def do_POST(self):
        self.server.posted.append(
            (self.path, self.rfile.read(int(self.headers["Content-Length"])).decode())
        )
        self.answer({"url": "/grafana/d/one"})


def test_push_uses_the_other_grafana_s_data_sources():
    with HTTPServer(("127.0.0.1", 0), MockGrafana) as server:
        server.posted = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        push = "grafana", "push", f"http://127.0.0.1:{server.server_port}/grafana"
        assert "refused the token" in topline(*push, env={"GRAFANA_TOKEN": "bad"}, status=2).stderr
        assert "one, two" in topline(*push, env={"GRAFANA_TOKEN": "good"}, status=2).stderr
        topline(*push, "--prometheus", "two", env={"GRAFANA_TOKEN": "good"})
        server.shutdown()
    dashboards = [body for path, body in server.posted if path.endswith("/api/dashboards/db")]
    assert len(dashboards) == len(FILES) == 3
    assert set(re.findall(r'"type":"[\w-]+","uid":"([\w-]+)"', "".join(dashboards))) == {
        "uid-two",
        "uid-sql",
    }
