"""Runs the services of a Compose file as plain processes, with their own commands and settings.

Only what a container would provide is swapped: host names, ports and mounted paths.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg
import pytest

from tests.support.platform import eventually
from topline_cli.stack import postgres, triton_server

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join(
    [str(Path(sys.executable).parent), f"{sys.prefix}/tools/bin", os.environ["PATH"]]
)
ENTRYPOINTS = {"prometheus": "prometheus", "alertmanager": "prometheus-alertmanager", "s3": "weed"}
PORTS = 5432, 6379, 8000, 8001, 8002, 8080, 8333, 8443, 8888, 9090, 9093, 9333, 9400


def tool(name):
    return shutil.which(name, path=PATH) or pytest.skip(f"{name} is not installed")


def make_secrets(folder):
    (folder / "scripts").mkdir()
    script = shutil.copy(ROOT / "scripts/make-secrets.sh", folder / "scripts")
    subprocess.run([script, "localhost"], check=True)
    with (folder / ".env").open("a") as file:
        file.write("PRIVATE_IP=127.0.0.1\n")
    return folder / ".env"


def resolved(secrets, *files):
    command = [tool("docker-compose"), "--env-file", secrets, "--profile", "simulated"]
    command += [f"--file={ROOT / file}" for file in files]
    return json.loads(subprocess.check_output([*command, "config", "--format", "json"]))["services"]


def free_ports(count):
    """SeaweedFS also takes the port 10,000 above each of its own."""
    ports = []
    for port in range(11_000 + os.getpid() % 5000, 20_000):
        with suppress(OSError), ExitStack() as stack:
            for each in (port, port + 10_000):
                stack.enter_context(socket.create_server(("127.0.0.1", each)))
            ports.append(port)
        if len(ports) == count:
            return ports


class Containers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.ports = folder, dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self.processes = {}

    def localised(self, text, mounts=()):
        text = re.sub(
            r"\b(postgres|redis|triton|s3|monitor|alertmanager)(?=:\d)", "127.0.0.1", text
        )
        text = re.sub(r"(?<=[:= ])\d{4}\b", lambda m: str(self.ports.get(int(m[0]), m[0])), text)
        if mounts:
            targets = "|".join(sorted(map(re.escape, mounts), key=len, reverse=True))
            text = re.sub(rf"(?<![\w/.:])({targets})\b", lambda m: str(mounts[m[0]]), text)
        return text.replace("0.0.0.0", "127.0.0.1").replace("$$", "$")

    def _mounts(self, name, service):
        mounts = {
            "/tmp": self.folder / name / "tmp",
            "/var/lib/topline": self.folder / name / "home",
        }
        for folder in mounts.values():
            folder.mkdir(parents=True, exist_ok=True)
        for volume in service.get("volumes", []):
            target, source = volume["target"], self.folder / "volumes" / Path(volume["source"]).name
            if volume["type"] == "bind" and not source.exists():
                shutil.copytree(volume["source"], source)
                for file in source.glob("*.yml"):
                    file.write_text(self.localised(file.read_text()))
            source.mkdir(parents=True, exist_ok=True)
            if target.startswith("/var/lib/topline/"):
                with suppress(FileExistsError):
                    (mounts["/var/lib/topline"] / Path(target).name).symlink_to(source)
            else:
                mounts[target] = source
        return mounts

    def popen(self, name, service, command, **options):
        mounts = self._mounts(name, service)
        settings = {"TOPLINE_HOME": "/var/lib/topline"} | service.get("environment", {})
        environment = {key: self.localised(value, mounts) for key, value in settings.items()}
        # Left alone, the S3 client would ask a cloud's metadata address about its region.
        environment |= {
            "PATH": PATH,
            "HOME": str(mounts["/tmp"]),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        command = [self.localised(word, mounts) for word in command]
        if command[0] == "tritonserver":  # the wheel's server stands in for the image's
            local = triton_server.prepare(self.folder / name, 0, 0)
            backends = [word for word in local.command if "backend-directory" in word]
            command[:1] = [local.command[0], *backends, "--allow-gpu-metrics=false"]
            environment |= local.environment
        return subprocess.Popen(command, env=environment, cwd=mounts["/tmp"], **options)

    def start(self, name, service):
        if name == "postgres":
            process = self._postgres(service["environment"])
        else:
            entrypoint = [Path(tool(ENTRYPOINTS[name])).name] if name in ENTRYPOINTS else []
            process = self.popen(name, service, entrypoint + service["command"])
        self.processes[name] = process
        self.callback(process.wait, 60)
        self.callback(process.send_signal, signal.SIGINT if name == "postgres" else signal.SIGTERM)

    def wait_until_healthy(self, name, service):
        kind, *test = service["healthcheck"]["test"]
        command = ["sh", "-c", *test] if kind == "CMD-SHELL" else test

        def healthy():
            assert self.processes[name].poll() is None, f"{name} has exited"
            return self.popen(name, service, command, stderr=subprocess.DEVNULL).wait() == 0

        eventually(healthy)

    def _postgres(self, environment):
        """The machine's own server, set up as the image's entrypoint would."""
        home, port, password = (
            self.folder / "postgres",
            self.ports[5432],
            environment["POSTGRES_PASSWORD"],
        )
        (home / "run").mkdir(parents=True)
        process = subprocess.Popen(postgres.prepare(home, port, password).launcher(home / "run"))
        eventually(lambda: postgres.answers(postgres.url(port, password)))
        with psycopg.connect(postgres.url(port, password), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {environment['POSTGRES_USER']}")
        return process
