"""`topline grafana`: the dashboards, for a Grafana that is already running."""

import os
from typing import Annotated

from typer import Option, Typer

from topline.errors import BadInputError

app = Typer(help="Send the dashboards to an existing Grafana.")
Source = Annotated[
    str | None, Option(metavar="NAME", help="The data source, if there are several.")
]


@app.command()
def push(url: str, prometheus: Source = None, postgres: Source = None) -> None:
    """Add or update the dashboards at URL, with the service account token in GRAFANA_TOKEN."""
    from topline_monitoring import dashboards

    if not (token := os.environ.get("GRAFANA_TOKEN", "").strip()):
        raise BadInputError("set GRAFANA_TOKEN to a service account's token, with the Admin role")
    print(*dashboards.push(url, token, prometheus, postgres), sep="\n")
