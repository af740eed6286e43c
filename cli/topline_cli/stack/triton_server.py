"""How does the platform get a real Triton without Docker? From NVIDIA's PyTriton wheel."""

import fcntl
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tritonclient import grpc
from tritonclient.utils import InferenceServerException

from topline.errors import UnavailableError
from topline.inference import repository
from topline_cli.stack.program import Program

_WHEEL = "nvidia-pytriton==0.7.0"
# With numpy 2 this Triton calls its models ready and then returns empty tensors.
_LIBRARIES = "numpy==1.26.4", "onnxruntime==1.22.1"
_PYTHON = sysconfig.get_python_version()


def install() -> Path:
    """The environment that holds the server, shared by every platform of this user."""
    if sys.platform != "linux" or sys.version_info >= (3, 13):
        raise UnavailableError(
            "a local Triton needs Linux and Python 3.11 or 3.12; "
            "set TOPLINE_TRITON_ADDRESS to use another"
        )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "topline"
    cache.mkdir(parents=True, exist_ok=True)
    environment = cache / f"triton-{_WHEEL.rpartition('=')[2]}-python{_PYTHON}"
    with (cache / "triton.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ((environment / "complete").exists() and (environment / "bin/python").exists()):
            print(f"Installing Triton in {environment} (once)", file=sys.stderr)
            venv.create(environment, clear=True, symlinks=True, with_pip=True)
            pip = [str(environment / "bin/python"), "-m", "pip", "install", "--quiet"]
            for packages in (("--no-deps", _WHEEL), _LIBRARIES):
                result = subprocess.run([*pip, *packages], capture_output=True, text=True)
                if result.returncode:
                    cause = result.stderr.strip().splitlines()[-1]
                    raise UnavailableError(f"Triton could not be installed: {cause}")
            (environment / "complete").touch()
    return environment


def prepare(home: Path, grpc_port: int, metrics_port: int) -> Program:
    environment = install()
    packages = environment / "lib" / f"python{_PYTHON}" / "site-packages"
    server, backends = packages / "pytriton" / "tritonserver", home / "run" / "backends"
    shutil.copytree(server / "backends" / "python", backends / "python", dirs_exist_ok=True)
    stub = server / "python_backend_stubs" / _PYTHON / "triton_python_backend_stub"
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
    libraries = [sysconfig.get_config_var("LIBDIR"), str(packages / "nvidia_pytriton.libs")]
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
