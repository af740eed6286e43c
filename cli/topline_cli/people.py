"""`topline user` and `topline analyst`: who may open the pages, and who may run SQL."""

from typing import Annotated, Literal

from typer import Option, Typer

from topline.errors import BadInputError
from topline_cli import output
from topline_cli.connection import transaction

users, analysts = Typer(help="Manage who can sign in."), Typer(help="Manage read-only SQL roles.")
Farms = Annotated[list[str], Option("--farm", metavar="NAME", help="Repeat for several.")]


@users.command("add")
def add_user(
    name: str,
    farms: Farms = [],  # noqa: B006
    role: Literal["viewer", "manager", "administrator"] = "viewer",
    owner: Annotated[bool, Option("--owner", help="Administer every farm, and add more.")] = False,
) -> None:
    """Add a user and print a new password, or give a user a role on more farms."""
    from topline_db import farms as known
    from topline_db import users

    if not (farms or owner):
        raise BadInputError("say what they may see: --farm NAME, or --owner")
    with transaction() as db:
        password = users.add(db, name, owner)
        for farm in farms:
            users.grant(db, name, known.named(db, farm), role)
    print(f"Password for {output.plain(name)}: {password}" if password else "Their roles are set.")


@users.command()
def reset(name: str) -> None:
    """Print a new password for a user, and end their sessions."""
    from topline_db import users

    with transaction() as db:
        password = users.set_password(db, users.named(db, name))
    print(f"Password for {output.plain(name)}: {password}")


@users.command()
def token(name: str, label: Annotated[str, Option(help="What it is for.")] = "default") -> None:
    """Print a new API token with a user's rights."""
    from topline_db import users

    with transaction() as db:
        secret = users.issue(db, users.named(db, name), label)
    print(secret)


@users.command("remove")
def remove_user(name: str) -> None:
    """Remove a user, with their sessions and tokens."""
    from topline_db import users

    with transaction() as db:
        db.run("users.remove", id=users.named(db, name))
    print(f"{output.plain(name)} is removed.")


@users.command("list")
def list_users() -> None:
    """List the users with their roles."""
    with transaction() as db:
        rows = [list(row.values()) for row in db.run("users.all")]
    output.table(["User", "Farm", "Role"], rows, "No users yet; run topline user add NAME --owner.")


@analysts.command("add")
def add_analyst(name: str, farms: Farms) -> None:
    """Make a PostgreSQL role that reads these farms alone, and print its URL."""
    from topline import settings
    from topline_db import analysts
    from topline_db import farms as known

    with transaction() as db:
        url = analysts.add(db, settings.load().database, name, [known.named(db, f) for f in farms])
    print(url)


@analysts.command("remove")
def remove_analyst(name: str) -> None:
    """Drop an analyst's role. Their open connections see nothing more."""
    from topline_db import analysts

    with transaction() as db:
        analysts.remove(db, name)
    print(f"{name} is removed.")


@analysts.command("list")
def list_analysts() -> None:
    """List the analysts with their farms."""
    with transaction() as db:
        rows = [list(row.values()) for row in db.run("analysts.all")]
    output.table(["Analyst", "Farm"], rows, "No analysts yet.")
