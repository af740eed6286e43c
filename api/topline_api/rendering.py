"""Rendering of pages from templates, in the farm's own unit and time."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader

from topline.estimators.quantities import KG_PER_LB
from topline.reports import accuracy
from topline_api.access import SESSION_COOKIE, Visit, Visitor, csrf_token
from topline_db.farms import Farm

HERE = Path(__file__).parent
_TEMPLATES = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
KG_PER = {"kg": 1.0, "lb": KG_PER_LB}
STYLE = (HERE / "static/style.css").read_text() + (accuracy.FOLDER / "charts.css").read_text()


@dataclass(frozen=True)
class Local:
    """A farm's way of saying things."""

    farm: Farm

    @property
    def unit(self) -> str:
        return self.farm.targets.unit

    @property
    def per_kg(self) -> float:
        return 1 / KG_PER[self.unit]

    def mass(self, kg: float, form: str = ".0f") -> str:
        return format(kg * self.per_kg, form).replace("-", "\N{MINUS SIGN}")

    def exact(self, kg: float) -> str:
        """Return a target in the farm's unit, as it would be typed."""
        return f"{round(kg * self.per_kg, 2):g}"

    def day(self, day: date | None) -> str:
        if day is None:
            return ""
        today = self.farm.today
        named = {0: "Today", 1: "Yesterday"}.get((today - day).days)
        return named or f"{day.day} {day:%b}" + f" {day.year}" * (abs((today - day).days) > 180)

    def time(self, moment: datetime) -> str:
        here = moment.astimezone(ZoneInfo(self.farm.time_zone))
        return f"{self.day(here.date())}, {here:%H:%M}"

    def url(self, *parts: object, **query: object) -> str:
        path = "/".join(["/farms", *(quote(str(part), safe="") for part in (self.farm.id, *parts))])
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{path}?{given}" if given else path


def _with_query(request: Request, **changes: object) -> str:
    query = dict(request.query_params) | {"page": None} | changes
    return "?" + urlencode({name: value for name, value in query.items() if value})


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    values.setdefault("csrf", csrf_token(request.cookies.get(SESSION_COOKIE, "")))
    values |= {"Local": Local, "query": lambda **changes: _with_query(request, **changes)}
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status)


def page(visitor: Visitor, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    if isinstance(visitor, Visit):
        farm = visitor.farm
        values |= {
            "farm": farm,
            "local": Local(farm),
            "manages": visitor.user.may(farm.id, "manager"),
        }
    return render(visitor.request, template, status, user=visitor.user, **values)


def go(url: str) -> RedirectResponse:
    return RedirectResponse(url, 303)
