"""How do services log? One JSON object a line; whatever concerns a clip has its `clip_id`."""

import logging

from pythonjsonlogger.json import JsonFormatter


def as_json() -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp=True)
    )
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    for service in ("topline_api", "topline_monitoring", "topline_workers"):
        logging.getLogger(service).setLevel(logging.INFO)
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # the caller reports the outage
