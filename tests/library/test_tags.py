import pytest
from hypothesis import given
from hypothesis import strategies as st

from topline.errors import BadInputError
from topline.tags import parse_eid


@pytest.mark.parametrize(
    ("spelling", "eid"),
    [
        ("982 000161531687", "982000161531687"),
        ("0982000190869343", "982000190869343"),
        ("0982 000190869343", "982000190869343"),
        ("00000 0 982 000196588496", "982000196588496"),
        ("LA 982 000001088420\r\n", "982000001088420"),
        ("032 010012348838", "032010012348838"),
        ("032010012348838", "032010012348838"),
        ("3E7.1CBE991A14", "999123456789012"),
        ("8000f9dcbe991a14", "999123456789012"),
    ],
)
def test_spellings(spelling, eid):
    assert parse_eid(spelling) == eid


@pytest.mark.parametrize(
    "text",
    ["", "LR 0006 0000000018514243", "98200016153168", "9820001615316871", "٩" * 15, "0" * 15],
)
def test_what_is_not_an_animal(text):
    with pytest.raises(BadInputError, match="not an EID"):
        parse_eid(text)


def test_a_spreadsheet_number_is_refused_by_name():
    with pytest.raises(BadInputError, match=r"9\.82E\+14.*lost its digits"):
        parse_eid("9.82E+14")


@given(st.integers(1, 999), st.integers(0, 2**38 - 1))
def test_decimal_and_hex_agree(country, number):
    whole = f"{1 << 63 | country << 38 | number:016X}"
    spellings = f"{country:03d} {number:012d}", f"{country:03X}.{number:010X}", whole
    assert {parse_eid(text) for text in spellings} == {f"{country:03d}{number:012d}"}
