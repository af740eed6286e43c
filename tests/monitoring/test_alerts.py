import re
import subprocess
from pathlib import Path

from tests.support.compose import ROOT, tool

CONFIG = ROOT / "monitoring/topline_monitoring/prometheus"
CASES = Path(__file__).with_name("alerts.yml")


def test_each_alert_is_quiet_and_then_fires():
    subprocess.run([tool("promtool"), "test", "rules", CASES], check=True)


def test_the_configs():
    subprocess.run([tool("promtool"), "check", "config", CONFIG / "prometheus.yml"], check=True)
    subprocess.run([tool("amtool"), "check-config", CONFIG / "alertmanager.yml"], check=True)


def test_every_alert_has_a_test_and_a_runbook_entry():
    alerts = set(re.findall(r"alert: (\w+)", (CONFIG / "rules.yml").read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)", CASES.read_text()))
    assert alerts == set(re.findall(r"^## (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.M))
