from datetime import date, timedelta

import pytest

from topline.estimators.quantities import Scale
from topline.records.rejections import Label, Pass, Rejection, rejections

DAY = date(2026, 3, 14)
HERD_KG = 310, 595, 420, 380, 505, 460, 350, 550, 400, 480


def seen(kg, days_before=0, calibrated=False, calved=False):
    spread = 1.08 if calibrated else 1.22
    return Pass(days_before, kg, kg / spread, kg * spread, calibrated, calved)


def weigh_day(times, number=1, day=DAY, **how):
    pairs = enumerate(zip(HERD_KG, times, strict=False))
    return [Label(str(n), day, kg * by, [seen(kg, **how)], number) for n, (kg, by) in pairs]


@pytest.mark.parametrize(
    ("kg", "passes", "expected"),
    [
        (1312, [seen(595)], Rejection.POUNDS),
        (1312, [seen(595, 40)], Rejection.POUNDS),
        (1312, [seen(595, -40)], Rejection.POUNDS),
        (1312, [], Rejection.POUNDS),
        (270, [seen(595)], Rejection.KILOGRAMS),
        (59.5, [seen(595)], Rejection.WILD),
        (795, [seen(595, calibrated=True)], Rejection.UNLIKELY),
        (795, [seen(595)], None),  # the starter may be that far off
        (595, [], None),
        (595, [seen(270, 200, calibrated=True)], None),  # it has grown
        (40, [seen(300, -250, calibrated=True)], None),  # a birth weight
        (520, [seen(660, 2, calibrated=True, calved=True)], None),
        (367, [seen(819), seen(372, -1)], None),  # the first pass was another animal's
    ],
)
def test_one_weight_alone(kg, passes, expected):
    assert rejections([Label("a", DAY, kg, passes, 1)]) == [expected]


@pytest.mark.parametrize("count", [2, 4, 10])
def test_a_wrong_unit_rejects_its_whole_file_and_no_other(count):
    unseen = Label("z", DAY - timedelta(500), 700, [], 1)
    found = rejections([*weigh_day([2.2] * count), unseen, *weigh_day([1] * count, 2)])
    assert found == [Rejection.POUNDS] * (count + 1) + [None] * count


@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize("offset", [0.7, 1, 1.45])
def test_a_camera_that_is_off_for_all_rejects_only_the_mistyped_weight(offset, calibrated):
    slip = 1.35 if offset >= 1 else 0.74
    found = rejections(weigh_day([offset * slip] + [offset] * 9, calibrated=calibrated))
    assert found == [Rejection.UNLIKELY] + [None] * 9


def test_two_good_weights_are_enough_to_show_up_a_third():
    assert rejections(weigh_day([1.5, 1, 1])) == [Rejection.UNLIKELY, None, None]


def test_weights_that_were_sorted_apart_from_their_tags_are_rejected():
    times = [other / own for own, other in zip(HERD_KG, sorted(HERD_KG)[::-1], strict=True)]
    assert set(rejections(weigh_day(times))) == {Rejection.SCATTERED}


def test_a_second_weighing_proves_the_camera_wrong_about_one_animal():
    first, second = (weigh_day([1.3] + [1] * 9, n, DAY + timedelta(30 * n)) for n in (1, 2))
    assert rejections(first)[0]
    assert not any(rejections(first + second))


def test_a_slip_made_twice_stays_rejected_where_another_weighing_agrees_with_the_camera():
    days = [
        weigh_day([times] + [1] * 9, n, DAY + timedelta(n)) for n, times in enumerate([1, 1.5, 1.5])
    ]
    assert [bool(each) for each in rejections([*days[0], *days[1], *days[2]])[::10]] == [
        False,
        True,
        True,
    ]


def test_what_a_fit_left_out_is_rejected_until_the_camera_agrees():
    assert not any(rejections(weigh_day([1.15] + [1] * 9)))
    assert rejections(weigh_day([1.15] + [1] * 9), {("0", DAY)})[0] is Rejection.UNLIKELY
    assert not any(rejections(weigh_day([1] * 10), {("0", DAY)}))


def test_a_mistyped_score_is_rejected_but_not_a_thin_cow_or_a_strict_scorer():
    pairs = [(3, 2.25), (3.2, 2.5), (2.9, 2), (3.1, 2.25), (2, 1.25), (3, 5)]
    labels = [
        Label(
            str(n), DAY, score, [Pass(0, camera, camera - 0.8, camera + 0.8, False)], 1, Scale.DAIRY
        )
        for n, (camera, score) in enumerate(pairs)
    ]
    assert rejections(labels) == [None] * 5 + [Rejection.UNLIKELY]
