"""`topline send`: push passages from files into the platform, as a capture agent does."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from typer import Exit, Option, Typer

from topline.errors import BadInputError
from topline_cli import options, output
from topline_cli.connection import transaction

if TYPE_CHECKING:
    from topline.formats.passage import Passage

app = Typer()


@app.command()
def send(
    paths: options.Paths,
    farm: Annotated[str, Option(metavar="NAME")],
    lane: Annotated[str | None, Option(metavar="NAME", help="Else a clip's, or main.")] = None,
    animal: Annotated[str | None, Option(metavar="EID", help="Else a clip's, or none.")] = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="Else the recording's time, else the file's.")
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Stay for every receipt.")] = False,
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    camera_height: options.CameraHeight = None,
    depth_scale: options.DepthScale = None,
    view: options.ViewName = None,
    colour: Annotated[bool, Option("--colour", help="Keep a recording's colour frames.")] = False,
) -> None:
    """Send passages from files to the platform. Sending one again changes nothing."""
    from topline import settings
    from topline.clips.clip import Clip, check_name
    from topline.clips.queue import ClipQueue
    from topline.clips.sender import Sender
    from topline.formats.passage import read_passage
    from topline.inference.models import LocalModels
    from topline.tags import parse_eid
    from topline_db import farms

    given = options.camera_options(camera, intrinsics, camera_height, depth_scale, colour, view)
    eid = None if animal is None else parse_eid(animal)
    lane = None if lane is None else check_name("lane", lane)
    with transaction() as db:
        owner = farms.named(db, farm)
    stated = None if at is None else options.moment(at, owner.time_zone)
    sender, models = Sender(ClipQueue(settings.load().redis), keep=wait), LocalModels()
    sent = []
    with output.progress("Sending") as say:
        for path in paths:
            say(f"Sending {path}")
            try:
                passage = read_passage(Path(path), given, models)
                captured_at, source = _capture_time(Path(path), passage, stated)
                clip = passage.clip or Clip(passage.footage, owner.name, "main", captured_at)
                clip = replace(
                    clip,
                    footage=passage.footage,
                    farm=owner.name,
                    lane=lane or clip.lane,
                    captured_at=captured_at,
                    eid=eid or clip.eid,
                )
                sender.send(clip)
            except BadInputError as error:
                output.complain(f"{path}: {error}")
                continue
            sent.append((path, clip.id))
            local = captured_at.astimezone(ZoneInfo(owner.time_zone))
            print(f"{output.plain(path)}: sent as {clip.id}, at {local:%F %T %Z} ({source})")
        for path, clip_id in sent if wait else []:
            say(f"Waiting for the receipt of {path}")
            print(output.plain(f"{path}: {output.receipt(sender.receipt(clip_id))}"))
    set_aside = wait and any(sender.receipt(clip_id).outcome == "set_aside" for _, clip_id in sent)
    raise Exit(2 if len(sent) < len(paths) else 1 if set_aside else 0)


def _capture_time(path: Path, passage: Passage, stated: datetime | None) -> tuple[datetime, str]:
    from topline.formats.paths import frame_files

    if stated:
        return stated, "from --at"
    if passage.recorded_at:
        return passage.recorded_at, "the recording's time"
    file = frame_files(path)[0] if path.is_dir() else path
    return datetime.fromtimestamp(file.stat().st_mtime, UTC), "the file's time"
