"""The pages that set up a farm: its targets, lanes, devices, users and digest."""

from zoneinfo import available_timezones

from fastapi import APIRouter, HTTPException, Response

from topline.errors import BadInputError
from topline.estimators.quantities import Scale
from topline.growth.targets import SCORE_LIMITS, Targets
from topline_api.access import Administrator, Form, Manager, SignedIn, Visit, Visitor
from topline_api.pages.target_form import ConflictError, TargetForm
from topline_api.rendering import Local, go, page
from topline_db import devices, farms, invitations, lanes, users

router = APIRouter()
_TRY_AGAIN = "Nothing was saved. These are the current targets; make your change again."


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
    fields = {name: form[name] for name in form.fields}
    groups = [str(group) for group in form.fields.getlist("group")]
    if not (form["shown"] and all(groups)):
        return _settings(visit, status=409, problem=f"That form was out of date. {_TRY_AGAIN}")
    posted = TargetForm(Targets.model_validate_json(form["shown"]), groups, fields)
    try:
        with visit.database.transaction() as db:
            current = farms.locked(db, visit.farm).targets
            farms.set_targets(db, visit.farm, posted.applied_to(current).model_dump())
    except ConflictError as error:
        return _settings(visit, status=409, problem=f"{error} {_TRY_AGAIN}")
    except BadInputError as error:
        return _settings(visit, status=422, problem=f"{error} Nothing was saved.", form=posted)
    cleared = ",".join(posted.cleared_limits(current))
    return go(Local(visit.farm).url("settings", saved=1, cleared=cleared))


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
        steps_down = user_id == visit.user.id and role != "administrator" and not visit.user.owner
        if steps_down and users.is_only_administrator(db, visit.user, farm):
            raise HTTPException(409, "You are this farm's only administrator. Add another first.")
        replaces = db.run("invitations.open_for", farm_id=farm.id, name=name).rowcount
        if user_id and role:
            users.grant(db, user_id, farm, role)
        elif user_id:
            users.withdraw(db, user_id, farm)
        elif role:
            token = invitations.add(db, farm, name, role, visit.user)
    if token:
        link = visit.request.url_for("invitation_form", token=token)
        ended = f"The earlier link for {name} no longer works." if replaces else ""
        return _settings(visit, str(link), f"Send this link to {name}", problem=ended)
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


def _settings(
    visit: Visit,
    secret: str | None = None,
    whose: str = "",
    status: int = 200,
    problem: str = "",
    form: TargetForm | None = None,
) -> Response:
    farm_id, administers = visit.farm.id, visit.user.may(visit.farm.id, "administrator")
    query = visit.request.query_params
    with visit.database.transaction() as db:
        targets = farms.numbered(db, farm_id).targets
        groups = {row["group_name"] for row in db.run("farms.groups", id=farm_id)}
        values = {
            "form": form or TargetForm(targets, sorted({*targets.groups, *groups}), {}),
            "problem": problem,
            "cleared": [name for name in SCORE_LIMITS if name in query.get("cleared", "")],
            "lanes": lanes.reports(db, farm_id),
            "devices": devices.reports(db, farm_id),
            "people": db.run("users.of_farm", farm_id=farm_id).fetchall() if administers else None,
            "invited": db.run("invitations.of_farm", farm_id=farm_id).fetchall(),
            "invitation_days": invitations.LIFETIME.days,
            "digest": db.one("farms.digest", id=farm_id) if visit.user.owner else None,
            "saved": "saved" in query,
        }
    options = {
        "scales": [(scale, scale.in_words) for scale in Scale],
        "score_limits": SCORE_LIMITS,
        "roles": users.ROLES,
        "administers": administers,
    }
    return page(visit, "settings", status, **values, **options, secret=secret, whose=whose)
