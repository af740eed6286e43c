import re
import subprocess
from contextlib import contextmanager

from tests.support.commands import TOPLINE
from tests.support.platform import Platform


@contextmanager
def running_demo():
    command = [TOPLINE, "demo", "--animals", "6", "--days", "26", "--triton", "--agent"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            shown = ""
            while "History is complete" not in shown:
                shown += (line := process.stdout.readline())
                assert line, shown
            platform = Platform(re.search(r"TOPLINE_HOME=(\S+)", shown)[1])
            platform.addresses = platform.status()
            platform.password = re.search(r"Password: +(\S+)", shown)[1]
            platform.scale_file = re.search(r"upload (\S+)", shown)[1]
            platform.settle()
            yield platform
        finally:
            process.terminate()
