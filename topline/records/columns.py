"""What does a column hold? The headings that scale heads and herd programs are seen to use."""

import re

from topline.errors import BadInputError
from topline.formats.sheets import Sheet

_HEADINGS = {
    "eid": "eid rfid electronicid electronictag transponderid transponder neweid eidtag nlisrfid",
    "old_eid": "oldeid previouseid oldrfid replaceseid formereid",
    "vid": "vid visualid visualtag farmidanimal managementtag",
    "tag": "id animal animalid tag eartag tagnumber cow cowid",
    "day": "date day weighdate weightdate eventdate scoredate datetime timestamp weighedon",
    "weight": "weight liveweight bodyweight lw lwt wt wgt",
    "unit": "unit units weightunit",
    "bcs": "bcs score conditionscore bodycondition bodyconditionscore condition",
    "scorer": "scorer scoredby assessor",
    "born_on": "bdat dob born birth birthdate dateofbirth bornon",
    "sex": "sex gender",
    "breed": "breed cbrd",
    "calved_on": "fdat calved calvingdate freshdate calvedon",
    "group": "group mob pen",
    "event": "event status fate",
    "sold_on": "solddate saledate datesold soldon",
    "died_on": "deathdate datedied dateofdeath diedon",
    "other_farm": "tofarm movedto destination",
}
_FIELDS = {name: field for field, names in _HEADINGS.items() for name in names.split()}
UNIT = re.compile(r"(?:(kg)s?|(lb)s?)$", re.IGNORECASE)
NEEDED = "an EID, VID or ID column"


def field_of(heading: str) -> str | None:
    name = heading.replace("_", "")
    return "weight" if _FIELDS.get(UNIT.sub("", name)) == "weight" else _FIELDS.get(name)


def recognise(headings: list[str]) -> int:
    fields = set(map(field_of, headings)) - {None}
    return len(fields) if fields & {"eid", "vid", "tag"} and len(fields) > 1 else 0


def places(sheet: Sheet) -> dict[str, int]:
    """Each field's column. Of two for one field, an empty one gives way, and `Day` to `Date`."""
    found: dict[str, int] = {}
    for at, heading in enumerate(sheet.headings):
        field = field_of(heading)
        if field is None or not any(row[at] for _, row in sheet.rows):
            continue
        if heading == "day" and "date" in sheet.headings:
            continue
        if found.setdefault(field, at) != at:
            both = f"{sheet.titles[found[field]]!r} and {sheet.titles[at]!r}"
            raise BadInputError(f"the columns {both} say the same thing; remove one")
    return found
