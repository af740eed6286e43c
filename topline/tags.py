"""Which animal does a tag name? The many spellings of an ISO 11784 EID, as its 15 digits."""

import re

from topline.errors import BadInputError

_NUMBER_BITS = 38
_DECIMAL = re.compile(r"(?:LA ?|0{5} 0 |0)?(\d{3})[ _.-]?(\d{12})", re.ASCII)
_DOTTED_HEX = re.compile(r"([0-9A-F]{3})\.([0-9A-F]{10})")
_WHOLE_HEX = re.compile(r"[89A-F][0-9A-F]0[01][0-9A-F]{12}")
"""All 64 bits: the first says that the tag is an animal's, and the reserved ones are zero."""


def parse_eid(text: str) -> str:
    spelling = " ".join(text.upper().split())
    if match := _DECIMAL.fullmatch(spelling):
        country, number = int(match[1]), int(match[2])
    elif match := _DOTTED_HEX.fullmatch(spelling):
        country, number = int(match[1], 16), int(match[2], 16)
    elif _WHOLE_HEX.fullmatch(spelling):
        country, number = divmod(int(spelling, 16) % 2 ** (_NUMBER_BITS + 10), 2**_NUMBER_BITS)
    elif re.fullmatch(r"\d[.,]\d+E\+?\d+", spelling):
        raise BadInputError(
            f"the tag {text!r} lost its digits in a spreadsheet; store tags as text"
        )
    else:
        country = number = 0
    if not 0 < country <= 999 or number >= 10**12:
        raise BadInputError(f"{text[:40]!r} is not an EID; give 15 digits, like 982000161531687")
    return f"{country:03d}{number:012d}"
