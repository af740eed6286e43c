"""`topline user` and `topline analyst`: who may open the pages, and who may run SQL."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option, Typer

from topline.errors import BadInputError
from topline_cli import output
from topline_cli.connection import transaction

if TYPE_CHECKING:
    from topline_db.database import Transaction

users, analysts = Typer(help="Manage who can sign in."), Typer(help="Manage read-only SQL roles.")
Farms = Annotated[list[str], Option("--farm", metavar="NAME", help="Repeat for several.")]


@users.command("add")
def add_user(
    name: str,
    farms: Farms = [],  # noqa: B006
    role: Annotated[
        Literal["viewer", "manager", "administrator"] | None,
        Option(help="Else the role that they have on that farm, or viewer."),
    ] = None,
    owner: Annotated[bool, Option("--owner", help="Administer every farm, and add more.")] = False,
) -> None:
    """Add a user and print a new password, or give an existing account a role on more farms."""
    from topline_db import farms as known
    from topline_db import users

    if not (farms or owner):
        raise BadInputError("say what they may see: --farm NAME, or --owner")
    with transaction() as db:
        users.lock(db)
        before = _rights(db, name)
        password = users.add(db, name, owner, [(known.named(db, farm), role) for farm in farms])
        after = _rights(db, name)
    if password:
        print(f"Password for {output.plain(name)}: {password}")
        return
    print(f"{output.plain(name)} is an existing account, and keeps its password.")
    print(f"Before: {before}.\nNow: {after}.")
    if after != before:
        print("If you meant another person, undo this with topline user remove --farm or --owner.")


@users.command()
def reset(name: str) -> None:
    """Print a new password for a user, and end their sessions, API tokens and invitations."""
    from topline_db import users

    with transaction() as db:
        password = users.set_password(db, users.named(db, name))
    print(f"Password for {output.plain(name)}: {password}")


@users.command()
def token(name: str, label: Annotated[str, Option(help="What it is for.")] = "default") -> None:
    """Print a new API token with a user's rights."""
    from topline_db import users

    with transaction() as db:
        users.lock(db)
        user_id = users.named(db, name)
        replaces = users.has_token(db, user_id, label)
        secret = users.issue(db, user_id, label)
    if replaces:
        output.complain(f"the earlier token {label!r} has ended; use --label to keep several")
    print(secret)


@users.command("remove")
def remove_user(
    name: str,
    farms: Annotated[
        list[str], Option("--farm", metavar="NAME", help="Remove them from this farm only.")
    ] = [],  # noqa: B006
    owner: Annotated[bool, Option("--owner", help="Remove their rights as owner only.")] = False,
) -> None:
    """Remove a user, with their sessions and tokens, or remove some of their rights."""
    from topline_db import farms as known
    from topline_db import users

    with transaction() as db:
        users.lock(db)
        user_id, before = users.named(db, name, closed_too=True), _rights(db, name)
        if not (farms or owner):
            db.run("users.remove", id=user_id)
        for farm in farms:
            users.withdraw(db, user_id, known.named(db, farm))
        if owner:
            users.set_owner(db, user_id, False)
        left = _rights(db, name)
    if left and left == before:
        print(f"Nothing was removed: {output.plain(name)} is {left}.")
    else:
        print(f"{output.plain(name)} is {f'now {left}' if left else 'removed'}.")


@users.command("list")
def list_users() -> None:
    """List the users with their roles."""
    with transaction() as db:
        rows = [list(row.values()) for row in db.run("users.all")]
    output.table(["User", "Farm", "Role"], rows, "No users yet; run topline user add NAME --owner.")


def _rights(db: Transaction, name: str) -> str:
    """Return the account's rights in words, such as "manager of Hill, viewer of Dale"."""
    rows = db.run("users.rights", name=name)
    return output.plain(", ".join(f"{row['role']} of {row['farm']}" for row in rows))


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
