"""What is this box to do? One strict TOML file; a mistake in it is named by its line."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from topline.camera import Camera, Intrinsics
from topline.clips.clip import check_name
from topline.clips.heartbeat import MAX_LANES
from topline.errors import BadInputError, first_problem
from topline.network import is_loopback
from topline.views import View

LIVE, SIMULATOR = "realsense", "simulator"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Reader(_Strict):
    port: str = Field(pattern=r"^(/|socket://[^/]+:\d+$)")
    """A serial device, or `socket://host:port`."""
    baud: int = Field(default=9600, gt=0)
    position_m: float = Field(default=0, ge=-1, le=1)
    """Of the antenna along the lane, from the middle of the picture towards its right."""
    reach_m: float = Field(default=0.8, gt=0, le=1.5)
    min_reads: int = Field(default=2, ge=1)
    """Within one second. A single read is as likely to be a neighbour's."""


class Lane(_Strict):
    name: Annotated[str, AfterValidator(lambda name: check_name("lane", name))]
    source: str = LIVE
    """`realsense`, `simulator`, or the path of a recording."""
    view: View = View.TOP
    serial: str | None = None
    width: int = 848
    height: int = 480
    frames_per_s: int = Field(default=30, ge=5, le=90)
    colour: bool = False
    camera: Camera | None = None
    intrinsics: Intrinsics | None = None
    depth_scale_m: float | None = Field(default=None, ge=0.00001, le=0.01)
    """Metres in one unit, for a recording that does not say and is not in millimetres."""
    camera_height_m: float | None = Field(default=None, ge=1, le=8)
    reader: Reader | None = None

    @model_validator(mode="after")
    def _simulated_from_above(self) -> Self:
        if self.source == SIMULATOR and self.view is not View.TOP:
            raise ValueError("the simulated lane is seen from the top only")
        return self

    @property
    def antenna(self) -> Reader | None:
        """A recording has no reads, and the simulator brings its own from under the camera."""
        return {LIVE: self.reader, SIMULATOR: Reader(port="/")}.get(self.source)


def _safe_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be like https://host:port")
    if parts.scheme == "http" and not is_loopback(parts.hostname):
        raise ValueError("must be https, since plain HTTP would show the token to the network")
    return url


class Config(_Strict):
    url: Annotated[str, AfterValidator(_safe_url)]
    token: str = Field(pattern=r"^[!-~]+$", repr=False)
    farm: Annotated[str, AfterValidator(lambda name: check_name("farm", name))]
    certificate: str | None = None
    """In PEM. When given, no other certificate is trusted."""
    spool: Path = Path("spool")
    spool_max_gb: float = Field(default=8, gt=0)
    keep_days: float = Field(default=14, ge=0)
    lane: list[Lane] = Field(min_length=1, max_length=MAX_LANES)

    @model_validator(mode="after")
    def _lanes_are_told_apart(self) -> Self:
        serials = [lane.serial for lane in self.lane if lane.source == LIVE]
        if len({lane.name for lane in self.lane}) < len(self.lane):
            raise ValueError("two lanes have one name")
        if len(serials) > 1 and (None in serials or len(set(serials)) < len(serials)):
            raise ValueError("with several cameras, each lane needs its own camera's serial")
        return self


def load(file: Path) -> Config:
    """Relative paths start at the file's folder."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        config = Config.model_validate(tomllib.loads(text))
    except OSError as error:
        raise BadInputError(f"{file}: {error.strerror}; topline device add prints one") from error
    except ValidationError as error:
        line = _line_of(text, error.errors()[0]["loc"])
        problem = first_problem(error).replace("Value error, ", "")
        raise BadInputError(f"{file}{f', line {line}' if line else ''}: {problem}") from error
    except ValueError as error:
        raise BadInputError(f"{file}: {error}") from error
    folder = file.resolve().parent
    lanes = [
        lane
        if lane.source in (LIVE, SIMULATOR)
        else lane.model_copy(update={"source": str(folder / lane.source)})
        for lane in config.lane
    ]
    return config.model_copy(update={"spool": folder / config.spool.expanduser(), "lane": lanes})


def _line_of(text: str, location: tuple[int | str, ...]) -> int | None:
    """The line of the innermost key or table that is there."""
    lines, found = text.splitlines(), None
    for part in location:
        start = found or 0
        if isinstance(part, int):
            tables = [at for at, line in enumerate(lines) if re.match(r"\s*\[\[\s*lane\s*]]", line)]
            found = tables[part] if part < len(tables) else found
        else:
            key = re.compile(rf"\s*[\[\w.]*\b{re.escape(part)}\s*[=\]]")
            found = next((at for at in range(start, len(lines)) if key.match(lines[at])), found)
    return None if found is None else found + 1
