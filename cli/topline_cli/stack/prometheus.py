"""How does the platform get a Prometheus? The machine's own, with Topline's alert rules."""

import json
import shutil
from importlib.resources import files
from pathlib import Path

from topline import durable
from topline_cli.stack.program import Program


def prepare(home: Path, port: int, ports_by_job: dict[str, int]) -> Program:
    config = {
        "global": {"scrape_interval": "5s", "evaluation_interval": "15s"},
        "rule_files": [str(files("topline_monitoring") / "prometheus" / "rules.yml")],
        "scrape_configs": [
            {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{target}"]}]}
            for job, target in ports_by_job.items()
        ],
    }
    file = home / "run" / "prometheus.yml"
    durable.write(file, json.dumps(config, ensure_ascii=False).encode())
    command = [str(shutil.which("prometheus")), f"--config.file={file}"]
    command += [
        f"--storage.tsdb.path={home / 'prometheus'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    return Program("prometheus", command)
