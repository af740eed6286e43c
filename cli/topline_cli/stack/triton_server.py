"""Installs and configures a real Triton server without Docker, from NVIDIA's PyTriton wheel."""

import fcntl
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tritonclient import grpc
from tritonclient.utils import InferenceServerException

from topline.errors import UnavailableError
from topline.inference import repository
from topline_cli.stack.program import Program

_WHEEL = "nvidia-pytriton==0.7.0"
# With numpy 2 this Triton calls its models ready and then returns empty tensors.
_LIBRARIES = "numpy==1.26.4", "onnxruntime==1.22.1"
_PYTHONS = "3.12", "3.11"
"""The wheel's backend embeds a Python of its own, and is built for none newer than these."""


def install() -> Path:
    """Return the environment that holds the server, shared by every platform of this user."""
    version = _python_version()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "topline"
    cache.mkdir(parents=True, exist_ok=True)
    environment = cache / f"triton-{_WHEEL.rpartition('=')[2]}-python{version}"
    with (cache / "triton.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ((environment / "complete").exists() and (environment / "bin/python").exists()):
            print(f"Installing Triton in {environment} (once)", file=sys.stderr)
            _output(f"python{version}", "-m", "venv", "--clear", environment)
            for packages in (("--no-deps", _WHEEL), _LIBRARIES):
                _output(environment / "bin/python", "-m", "pip", "install", "--quiet", *packages)
            (environment / "complete").touch()
    return environment


def _python_version() -> str:
    """Return the newest version of Python on PATH that the server can use."""
    for version in _PYTHONS if sys.platform == "linux" else ():
        with suppress(FileNotFoundError, UnavailableError):
            _output(f"python{version}", "--version")
            return version
    raise UnavailableError(
        "a local Triton needs Linux, and python3.12 or python3.11 on PATH; "
        "set TOPLINE_TRITON_ADDRESS to use another"
    )


def _output(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        cause = (result.stdout + result.stderr).strip().rpartition("\n")[2]
        raise UnavailableError(f"Triton could not be installed: {cause}")
    return result.stdout.strip()


def prepare(home: Path, grpc_port: int, metrics_port: int) -> Program:
    environment = install()
    version = environment.name.rpartition("python")[2]
    packages = environment / "lib" / f"python{version}" / "site-packages"
    server, backends = packages / "pytriton" / "tritonserver", home / "run" / "backends"
    shutil.copytree(server / "backends" / "python", backends / "python", dirs_exist_ok=True)
    stub = server / "python_backend_stubs" / version / "triton_python_backend_stub"
    Path(shutil.copy(stub, backends / "python")).chmod(0o700)
    (backends / "onnxruntime").mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("triton_backend.py"), backends / "onnxruntime/model.py")
    repository.added().mkdir(parents=True, exist_ok=True)
    options = {
        "model-repository": repository.SHIPPED,
        "model-control-mode": "poll",
        "repository-poll-secs": 3,
        "backend-directory": backends,
        "allow-http": "false",
        "allow-gpu-metrics": "false",
        "grpc-address": "127.0.0.1",
        "grpc-port": grpc_port,
        "metrics-address": "127.0.0.1",
        "metrics-port": metrics_port,
        "exit-timeout-secs": 5,
    }
    libdir = "import sysconfig; print(sysconfig.get_config_var('LIBDIR'))"
    libraries = [
        _output(environment / "bin/python", "-c", libdir),
        str(packages / "nvidia_pytriton.libs"),
    ]
    return Program(
        "triton",
        [
            str(server / "bin/tritonserver"),
            *(f"--{name}={value}" for name, value in options.items()),
            f"--model-repository={repository.added()}",
        ],
        {
            "PATH": f"{environment / 'bin'}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": ":".join(libraries),
            "PYTHONPATH": "",
        },
    )


def answers(address: str) -> bool:
    try:
        with grpc.InferenceServerClient(address) as client:
            return bool(client.is_server_ready(client_timeout=2))
    except InferenceServerException:
        return False


if __name__ == "__main__":
    install()
