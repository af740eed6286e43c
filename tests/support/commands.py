import json
import os
import subprocess
import sys
from pathlib import Path

TOPLINE = Path(sys.executable).with_name("topline")


def topline(*arguments, env=None, status=0, program=TOPLINE, timeout=300, **options):
    result = subprocess.run(
        [program, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def measure(*arguments, **options):
    result = topline("measure", "--json", *arguments, **options)
    return [json.loads(line) for line in result.stdout.splitlines()]
