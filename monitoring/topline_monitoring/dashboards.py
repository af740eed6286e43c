"""How do the dashboards get into an existing Grafana? Through its HTTP API, into one folder."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import httpx

from topline.errors import BadInputError, UnavailableError
from topline.network import check_confidential

FILES = sorted((Path(__file__).parent / "grafana" / "dashboards").glob("*.json"))
_FOLDER = "topline"
# The uid that the files use for each kind of data source, and Grafana's names for that kind.
_SOURCES = {
    "topline-prometheus": ("prometheus",),
    "topline-postgres": ("grafana-postgresql-datasource", "postgres"),
}


def push(url: str, token: str, prometheus: str | None, postgres: str | None) -> list[str]:
    """Gives the dashboards' addresses. A data source need be named only if there are several."""
    check_confidential(url, "the token")
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=url, headers=headers, timeout=30) as grafana:
        sources = _call(grafana, "GET", "api/datasources")
        chosen = zip(_SOURCES.items(), (prometheus, postgres), strict=True)
        uids = {ours: _choose(sources, kinds, name) for (ours, kinds), name in chosen}
        if not any(folder["uid"] == _FOLDER for folder in _call(grafana, "GET", "api/folders")):
            _call(grafana, "POST", "api/folders", {"uid": _FOLDER, "title": "Topline"})
            # They show every farm, so Grafana's usual grants to viewers and editors are taken away.
            _call(grafana, "POST", f"api/folders/{_FOLDER}/permissions", {"items": []})
        addresses = []
        for file in FILES:
            text = file.read_text()
            for ours, theirs in uids.items():
                text = text.replace(json.dumps(ours), json.dumps(theirs))
            body = {"dashboard": json.loads(text), "folderUid": _FOLDER, "overwrite": True}
            addresses.append(urljoin(url, _call(grafana, "POST", "api/dashboards/db", body)["url"]))
        return addresses


def _choose(sources: list[dict[str, Any]], kinds: tuple[str, ...], name: str | None) -> str:
    candidates = {each["name"]: each["uid"] for each in sources if each["type"] in kinds}
    matching = [uid for each, uid in candidates.items() if name in (None, each)]
    if len(matching) != 1:
        raise BadInputError(
            f"Grafana's {kinds[-1]} data sources are: {', '.join(candidates) or 'none'}; "
            f"add one, or name one with --{kinds[-1]}"
        )
    return str(matching[0])


def _call(grafana: httpx.Client, method: str, route: str, body: object = None) -> Any:
    try:
        response = grafana.request(method, route, json=body)
        if response.status_code in (401, 403):
            raise BadInputError(
                "Grafana refused the token; use a service account's, with the Admin role"
            )
        return response.raise_for_status().json()
    except (httpx.HTTPError, json.JSONDecodeError) as error:
        raise UnavailableError(f"Grafana: {str(error).splitlines()[0]}") from error
