"""Which image models has a farm switched on? One for its colour clips, and one for photos."""

from topline.photos.card import Card, Source
from topline_db.database import Transaction


def switch(db: Transaction, farm_id: int, card: Card | None) -> None:
    """None switches both off."""
    if card is None:
        db.run("image_models.clear", farm_id=farm_id)
    else:
        db.run("image_models.put", farm_id=farm_id, source=card.source, card=card.model_dump_json())


def of_farm(db: Transaction, farm: str, source: Source) -> Card | None:
    row = db.run("image_models.find", farm=farm, source=source).fetchone()
    return Card.model_validate_json(row["card"]) if row else None
