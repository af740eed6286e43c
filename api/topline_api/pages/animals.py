"""What is known of one animal? Its curves, dimensions, alerts and passes."""

from fastapi import APIRouter, HTTPException, Response

from topline import pictures
from topline.growth.corrections import Correction
from topline_api.access import Viewer
from topline_api.pages import curves
from topline_api.pages.selection import PageNumber, paged
from topline_api.rendering import Local
from topline_api.rendering import page as render

router = APIRouter()


@router.get("/farms/{farm_id}/animals/{key:path}")
def animal(visit: Viewer, key: str, page: PageNumber = 1) -> Response:
    local = Local(visit.farm)
    with visit.database.transaction() as db:
        if (found := db.run("animals.find", farm_id=visit.farm.id, key=key).fetchone()) is None:
            raise HTTPException(404, "There is no such animal on this farm.")
        which = {"farm_id": visit.farm.id, "animal": found["key"]}
        rows = {
            name: db.run(f"pages.{name}", **which, **paged(page)).fetchall()
            for name in ("days", "labels", "passes", "dimensions", "photos")
        }
        alerts = db.run("alerts.open", **which, quiet=False, most=10).fetchall()
        takes_photos = {"source": "photos"} in db.run("image_models.sources", **which)
    for each in rows["dimensions"]:
        each["traits"] = Correction.of(each["correction"]).traits(each["traits"])
    charts = [
        curves.weight_curve(local, rows["days"], rows["labels"], found["target_kg"]),
        curves.condition_curve(local, rows["days"], rows["labels"]),
    ]
    values = {"animal": found, "alerts": alerts, "charts": charts, "sizes": pictures.SIZES}
    return render(visit, "animal", 200, **values, **rows, number=page, takes_photos=takes_photos)
