"""How is a farm set up from a browser? Its targets, lanes, devices, users and digest."""

from zoneinfo import available_timezones

from fastapi import APIRouter, HTTPException, Response

from topline.errors import BadInputError
from topline.estimators.quantities import Scale
from topline.growth.targets import GroupTarget, Targets
from topline_api.access import Administrator, Form, Manager, Posted, SignedIn, Visit, Visitor
from topline_api.rendering import Local, go, page
from topline_db import devices, farms, invitations, lanes, users

router = APIRouter()


@router.get("/new-farm")
def new_farm(visitor: SignedIn) -> Response:
    _check_owner(visitor)
    return page(visitor, "new_farm", zones=sorted(available_timezones()))


@router.post("/new-farm")
def add_farm(visitor: SignedIn, form: Form) -> Response:
    _check_owner(visitor)
    with visitor.database.transaction() as db:
        farms.add(db, form["name"].strip(), form["time_zone"])
        return go(Local(farms.named(db, form["name"].strip())).url("settings"))


@router.get("/farms/{farm_id}/settings")
def settings(visit: Manager) -> Response:
    return _settings(visit)


@router.post("/farms/{farm_id}/targets")
def set_targets(visit: Manager, form: Form) -> Response:
    local = Local(visit.farm)
    changes: dict[str, object] = {name: form[name] for name in ("unit", "scale", "unseen_days")}
    numbers = Targets.model_fields.keys() - changes.keys() - {"groups"}
    changes |= {name: _number(form, name, local) for name in numbers}
    if form["scale"] != visit.farm.targets.scale:  # the old scale's scores mean nothing on the new
        changes |= {name: None for name in numbers if name.endswith("_score")}
    changes["groups"] = {
        group: {name: _number(form, f"{at}.{name}", local) for name in GroupTarget.model_fields}
        for at, group in enumerate(form.fields.getlist("group"))
    }
    with visit.database.transaction() as db:
        farms.set_targets(db, visit.farm, changes)
    return go(local.url("settings", saved=1))


@router.post("/farms/{farm_id}/lanes")
def accept_lane(visit: Manager, form: Form) -> Response:
    with visit.database.transaction() as db:
        lanes.accept(db, visit.farm, form["name"])
    return go(Local(visit.farm).url("settings"))


@router.post("/farms/{farm_id}/devices")
def change_device(visit: Administrator, form: Form) -> Response:
    name, secret = form["name"].strip(), None
    with visit.database.transaction() as db:
        if form["revoke"]:
            devices.revoke(db, visit.farm, name)
        else:
            secret = devices.enrol(db, visit.platform.settings, visit.farm, name, [name])
    return _settings(visit, secret, f"The config of {name}")


@router.post("/farms/{farm_id}/users")
def change_user(visit: Administrator, form: Form) -> Response:
    """Change or remove the role of one of the farm's users. Any other name gets an invitation."""
    farm, name, role, token = visit.farm, form["name"].strip(), form["role"], None
    if role not in (*users.ROLES, ""):
        raise BadInputError(f"a role is one of {', '.join(users.ROLES)}")
    with visit.changing_access() as db:
        user_id = users.member(db, farm, name)
        if user_id and role:
            users.grant(db, user_id, farm, role)
        elif user_id:
            users.withdraw(db, user_id, farm)
        elif role:
            token = invitations.add(db, farm, name, role, visit.user)
    if token:
        link = visit.request.url_for("invitation_form", token=token)
        return _settings(visit, str(link), f"Send this link to {name}")
    return go("/" if user_id == visit.user.id else Local(farm).url("settings", saved=1))


@router.post("/farms/{farm_id}/invitations")
def cancel_invitation(visit: Administrator, form: Form) -> Response:
    with visit.changing_access() as db:
        if not db.run("invitations.cancel", farm_id=visit.farm.id, name=form["name"]).rowcount:
            problem = "That invitation was already used or cancelled. Check the farm's users."
            raise HTTPException(409, problem)
    return go(Local(visit.farm).url("settings", saved=1))


@router.post("/farms/{farm_id}/digest")
def set_digest(visit: Administrator, form: Form) -> Response:
    _check_owner(visit)
    with visit.database.transaction() as db:
        emails = form["emails"].replace(",", " ").split()
        farms.set_digest(db, visit.farm, emails, form["webhook"].strip())
    return go(Local(visit.farm).url("settings", saved=1))


def _check_owner(visitor: Visitor) -> None:
    if not visitor.user.owner:
        raise HTTPException(403, "Only the owner of this Topline can do that.")


def _number(form: Posted, name: str, local: Local) -> float | None:
    try:
        value = float(form[name]) if form[name].strip() else None
    except ValueError as error:
        raise BadInputError(f"{form[name][:20]!r} is not a number") from error
    return value and value / (local.per_kg if "_kg" in name else 1)


def _settings(visit: Visit, secret: str | None = None, whose: str = "") -> Response:
    farm_id, administers = visit.farm.id, visit.user.may(visit.farm.id, "administrator")
    with visit.database.transaction() as db:
        groups = db.run("pages.summaries", farm_ids=[farm_id], by_group=True).fetchall()
        values = {
            "groups": sorted(
                {*visit.farm.targets.groups, *filter(None, (g["group_name"] for g in groups))}
            ),
            "lanes": lanes.reports(db, farm_id),
            "devices": devices.reports(db, farm_id),
            "people": db.run("users.of_farm", farm_id=farm_id).fetchall() if administers else None,
            "invited": db.run("invitations.of_farm", farm_id=farm_id).fetchall(),
            "invitation_days": invitations.LIFETIME.days,
            "digest": db.one("farms.digest", id=farm_id) if visit.user.owner else None,
            "saved": "saved" in visit.request.query_params,
        }
    options = {"scales": list(Scale), "roles": users.ROLES, "administers": administers}
    return page(visit, "settings", 200, **values, **options, secret=secret, whose=whose)
