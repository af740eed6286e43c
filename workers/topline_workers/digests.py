"""How do alerts reach someone who opens no page? Once each morning, by email or webhook."""

import logging
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx

from topline.network import is_loopback
from topline.settings import Settings
from topline_db import farms
from topline_db.database import Database

HOUR = 6
"""On the farm's clock."""
_MOST_ALERTS, _TIMEOUT_S = 200, 10
log = logging.getLogger(__name__)


def send_digests(database: Database, settings: Settings, hour: int = HOUR) -> None:
    """One that fails is tried again until the day ends. A farm with no alerts gets none."""
    with database.transaction() as db:
        due = db.run("alerts.digests_due", hour=hour).fetchall()
    for row in due:
        for email in [way == "email" for way in ("email", "post") if row[way]]:
            with database.transaction() as db:
                farm = farms.numbered(db, row["id"])
                which = {"farm_id": farm.id, "animal": None, "quiet": False, "most": _MOST_ALERTS}
                alerts = db.run("alerts.open", **which).fetchall()
            try:
                if alerts and email:
                    _mail(settings, row["digest_emails"], *_words(farm.name, alerts))
                elif alerts:
                    _post(row["digest_webhook"], farm.name, alerts)
            except (OSError, httpx.HTTPError, httpx.InvalidURL) as error:
                # The error's own words may hold the webhook, which is a secret.
                why = str(error) if email else type(error).__name__
                log.warning("digest not sent", extra={"farm": farm.name, "reason": why})
                continue
            with database.transaction() as db:
                db.run("alerts.digest_sent", id=farm.id, email=email, day=row["day"])


def _words(farm: str, alerts: list[dict[str, Any]]) -> tuple[str, str]:
    lines = [
        f"{each['lane'] or each['vid'] or each['eid']}: {each['message']}"
        + " (uncalibrated)" * bool(each["uncalibrated"])
        + " (simulated)" * bool(each["simulated"])
        for each in alerts
    ]
    return f"{farm}: {alerts[0]['total']} to look at", "\n".join(lines)


def _post(webhook: str, farm: str, alerts: list[dict[str, Any]]) -> None:
    fields = "kind", "message", "eid", "vid", "group_name", "lane", "uncalibrated", "simulated"
    listed = [{name: each[name] for name in fields} for each in alerts]
    body = {"farm": farm, "text": "\n".join(_words(farm, alerts)), "alerts": listed}
    httpx.post(webhook, json=body, timeout=_TIMEOUT_S).raise_for_status()


def _mail(settings: Settings, addresses: list[str], subject: str, text: str) -> None:
    if settings.smtp_url is None:
        raise OSError("TOPLINE_SMTP_URL is not set")
    url, message = urlsplit(settings.smtp_url.get_secret_value()), EmailMessage()
    message["From"], message["To"], message["Subject"] = settings.mail_from, addresses, subject
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="topline")
    message.set_content(text)
    host, context = url.hostname or "", ssl.create_default_context()
    with (
        smtplib.SMTP_SSL(host, url.port or 465, timeout=_TIMEOUT_S, context=context)
        if url.scheme == "smtps"
        else smtplib.SMTP(host, url.port or 587, timeout=_TIMEOUT_S)
    ) as server:
        if url.scheme != "smtps" and not is_loopback(host):
            server.starttls(context=context)
        if url.username:
            server.login(unquote(url.username), unquote(url.password or ""))
        server.send_message(message)
