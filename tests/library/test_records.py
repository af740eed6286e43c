import io
import zipfile
from datetime import date, datetime

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from topline.errors import BadInputError
from topline.estimators.quantities import Scale
from topline.formats import sheets
from topline.records.herd import Batch, Herd
from topline.records.reading import read_records
from topline.records.record import Answers, Event, QuestionError, Record
from topline.records.scores import outliers

A, B, C = "982000161531687", "032010012348838", "982000190869343"
CLEAN = f"EID,Date,Weight (kg),Group\n{A},2026-03-14,412.5,Côte\n{B},2026-03-02,1012,Bulls\n"
TODAY = date(2026, 6, 1)


def read(data, **answers):
    data = data.encode() if isinstance(data, str) else data
    return read_records(data, Answers(**answers), Scale.DAIRY, TODAY, "Pacific/Auckland")


def said(data, **answers):
    reading = read(data, **answers)
    assert not reading.rejected
    return [each.model_dump(exclude={"row"}, exclude_none=True) for each in reading.records]


def workbook(*sheets_of_rows):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
        for rows in sheets_of_rows:
            sheet = book.add_worksheet()
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


def herd(*files):
    return Herd(
        [Batch(at, TODAY, read(file, unit="kg").records) for at, file in enumerate(files, 1)]
    )


EXCEL_ROWS = [
    ["Weigh day"],
    [],
    ["EID", "Date", "Weight (kg)", "Group"],
    [int(A), datetime.fromisoformat("2026-03-14"), 412.5, "Côte"],
    [B, "2026-03-02", 1012, "Bulls"],
    ["Average", None, 712.25],
]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";").replace("412.5", "412,5").replace("1012", "1.012").encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("Hill farm, March\n\n" + CLEAN + ",,,\n\n").encode("utf-8-sig"),
        CLEAN.replace("2026-03-14", "14/03/26").replace("2026-03-02", "2/3/26 10:15 AM"),
        CLEAN.replace("2026-03-14", "03/14/2026").replace("2026-03-02", "2-Mar-26"),
        CLEAN.replace("2026-03-14", "2026-03-13T17:30Z").replace("2026-03-02", "46083"),
        CLEAN.replace("EID", " rfid ")
        .replace("Weight (kg)", "LiveWeight-Kg")
        .replace(A, "982 000161531687"),
        CLEAN.replace(" (kg)", "").replace("412.5", "412.5 kg").replace("1012", '"1,012kg"'),
        workbook([["Notes"]], EXCEL_ROWS),
    ],
    ids=range(9),
)
def test_a_file_as_people_save_it_says_what_the_clean_one_does(saved):
    assert said(saved) == said(CLEAN)
    assert said(CLEAN)[0] == {
        "eid": A,
        "day": date(2026, 3, 14),
        "weight_kg": 412.5,
        "group": "Côte",
    }


@pytest.mark.parametrize(
    ("text", "field", "answer", "expected"),
    [
        (f"EID,Weight,Date\n{A},1000,2026-03-14", "unit", "lb", {"weight_kg": 453.59}),
        (f"EID,BCS,Date\n{A},3,02/03/2026", "date_order", "mdy", {"day": date(2026, 2, 3)}),
        (f"EID,BCS\n{A},3", "day", "2026-03-14", {"day": date(2026, 3, 14)}),
    ],
)
def test_what_a_file_does_not_say_is_asked(text, field, answer, expected):
    with pytest.raises(QuestionError) as question:
        read(text)
    assert question.value.field == field
    assert expected.items() <= said(text, **{field: answer})[0].items()


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("9.82E+14,2026-03-14,400,", "'9.82E+14' lost its digits"),
        (f"{A},2026-03-14,4000,", "no cattle weigh 4000 kg"),
        (f"{A},2026-03-14,heavy,", "not a number"),
        (f"{A},2027-03-14,400,", "not between 1990 and today"),
        (f"{A},March,400,", "not a date"),
        (f"{A},,400,", "no date"),
        (",2026-03-14,400,", "names no animal"),
    ],
)
def test_a_bad_row_is_named_and_the_others_are_read(row, words):
    reading = read(CLEAN + row)
    ((number, reason),) = reading.rejected
    assert (number, len(reading.records)) == (4, 2)
    assert words in reason


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (f"EID,BCS,Date\n{A},3,14/03/26\n{B},3,03/14/26", "write all dates one way"),
        (f"EID,Weight kg,Date\n{A},412,5,2026-03-14", "more cells than the header"),
        (f"EID,Weight kg,Weight lb\n{A},400,900", "say the same thing"),
        (workbook(EXCEL_ROWS, EXCEL_ROWS), "2 worksheets"),
        (workbook(EXCEL_ROWS)[:900], "not a whole table"),
        (b"x" * (sheets.MAX_BYTES + 1), "at most"),
        ("", "no header row"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_gets_one_message(data, words):
    with pytest.raises(BadInputError, match=words):
        read(data)


def test_workbook_bombs_are_refused_before_they_are_unpacked():
    packed, far = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(sheets.MAX_UNPACKED_BYTES + 1))
    with xlsxwriter.Workbook(far) as book:
        book.add_worksheet().write(1_000_000, 16_000, "far")
    for bomb in (packed, far):
        with pytest.raises(BadInputError, match="too large once unpacked"):
            read(bomb.getvalue())


@given(st.integers(0, len(CLEAN)), st.integers(0, 8), st.text(max_size=12))
def test_any_damage_is_read_or_explained(at, length, junk):
    try:
        reading = read((CLEAN[:at] + junk + CLEAN[at + length :]).encode(errors="replace"))
    except BadInputError as error:
        message = str(error)
    else:
        message = " ".join(reason for _, reason in reading.rejected)
        assert all(10 <= (each.weight_kg or 10) <= 2000 for each in reading.records)
    assert "\n" not in message


def test_a_real_herd_program_s_export(real):
    reading = read((real / "tables/dairycomp-events.CSV").read_bytes())
    animals = Herd([Batch(1, TODAY, reading.records)])
    assert not reading.rejected
    assert not animals.rejected
    assert len(animals.animals) == len({(each.vid, each.born_on) for each in reading.records})
    assert date(2020, 1, 2) in animals.animals["V1"].days_of(Event.CALVED)


def test_a_retagged_animal_is_one_animal_whatever_the_order():
    weighed = f"EID,Date,Weight\n{A},2026-01-05,300\n{C},2026-03-05,360"
    retags = f"Old EID,EID\n{A},{B}", f"Old EID,EID\n{B},{C}"
    for files in ((weighed, *retags), (*retags[::-1], weighed)):
        (animal,) = herd(*files).animals.values()
        assert (animal.key, animal.eids[-1], len(animal.weighings_and_scores())) == (A, C, 2)


def test_a_reused_visual_tag_goes_to_whoever_wore_it_that_day():
    register = f"EID,VID,Date,Event\n{A},7,2025-01-13,\n{A},7,2025-09-13,sold\n{B},007,2026-01-13,"
    animals = herd("VID,Date,Weight\n7,2025-05-20,500\n7,2026-02-20,200", register).animals
    assert {key: [*each.weighings_and_scores().values()] for key, each in animals.items()} == {
        A: [500],
        B: [200],
    }
    assert animals[A].leaving == (date(2025, 9, 13), Event.SOLD)
    shared = herd(f"EID,VID\n{A},7\n{B},7", "VID,Date,Weight\n7,2026-02-20,200")
    assert "both wore the tag 7" in shared.rejected[2][0][1]


def test_the_later_import_stands_and_scorers_are_a_median():
    scores = "".join(f"\n{A},2026-03-14,,{n},{s}" for n, s in enumerate((2.5, 3, 4)))
    first = f"EID,Date,Weight,Scorer,BCS\n{A},2026-03-14,540,,{scores}"
    (animal,) = herd(first, f"EID,Date,Weight\n{A},2026-03-14,450").animals.values()
    assert sorted(animal.weighings_and_scores().values()) == [3, 450]


def test_groups_have_dates():
    moves = [("2026-01-13", "Calves"), ("2026-02-13", "Calves"), ("2026-03-13", "Heifers")]
    records = [Record(eid=A, day=day, group=group) for day, group in moves]
    stays = Herd([Batch(1, TODAY, records)]).animals[A].stays()
    assert stays == [("Calves", date.min, date(2026, 3, 13)), ("Heifers", date(2026, 3, 13), None)]


def test_a_score_unlike_both_neighbouring_weeks_is_an_outlier_and_a_real_fall_is_not():
    weeks = [date(2026, 3, day) for day in (1, 8, 15, 22)]
    assert outliers(dict(zip(weeks, (3, 3.5, 3, 3), strict=True)), Scale.DAIRY) == {weeks[1]}
    assert not outliers(dict(zip(weeks, (3.5, 3, 2.5, 2.75), strict=True)), Scale.DAIRY)
