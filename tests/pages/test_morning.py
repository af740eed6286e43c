import csv
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture
def page(demo):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, strays = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on(
            "request",
            lambda each: each.url.startswith(demo.addresses["api_url"]) or strays.append(each.url),
        )
        page.on("console", lambda each: strays.append(each.text))
        yield page
        assert not strays


def go(page, role, name):
    page.get_by_role(role, name=name, exact=True).first.click()
    page.wait_for_load_state()
    assert page.locator("html").bounding_box()["width"] <= 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_morning_s_work_on_a_phone(demo, page):
    page.goto(demo.addresses["api_url"])
    page.get_by_label("Name").fill("demo")
    page.get_by_label("Password").fill(demo.password)
    go(page, "button", "Sign in")

    go(page, "link", "1 losing weight")
    go(page, "link", "103")
    expect(page.get_by_role("img", name="Weight, lb")).to_be_visible()
    page.locator("#passes tbody a").first.click()
    page.wait_for_load_state()
    assert page.get_by_alt_text("The depth frame").evaluate("each => each.naturalWidth") == 512
    go(page, "link", "Alerts")
    page.locator("li", has_text="103").get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_role("heading", name="Acknowledged or snoozed")).to_be_visible()

    go(page, "link", "Topline")
    go(page, "link", "Glen Rearing")
    expect(page.locator(".number.uncalibrated").first).to_be_visible()
    go(page, "link", "Calibration")
    page.get_by_label("File").set_input_files(demo.scale_file)
    go(page, "button", "Preview")
    go(page, "button", "Import 6 rows")
    demo.settle()
    page.reload()
    expect(page.get_by_role("heading", name="Weight from the top")).to_be_visible()

    go(page, "link", "Lists")
    go(page, "link", "At breeding weight")
    # The demo's capture agent keeps adding animals of unknown sex to this farm.
    heifers = "farm = 'Glen Rearing' AND sex = 'female'"
    herd = demo.sql(f"SELECT eid, weight_kg FROM herd.animals WHERE {heifers} ORDER BY weight_kg")
    page.get_by_label("At least, kg").fill(str((herd[1]["weight_kg"] + herd[2]["weight_kg"]) / 2))
    go(page, "button", "Show")
    files = {}
    for name in ("EID list", "CSV"):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        files[name] = download.value.path().read_text("utf-8-sig").splitlines()
    assert files["EID list"] == sorted(row["eid"] for row in herd[2:])
    assert {row["calibrated"] for row in csv.DictReader(files["CSV"])} == {"True"}
    for tab in ("Herd", "Passes", "Settings"):
        go(page, "link", tab)

    page.get_by_label("Unit").select_option("lb")
    expect(page.get_by_text("now 360 kg. Type a new one in lb")).to_be_visible()
    page.get_by_label("Sale weight").fill("1300")
    go(page, "button", "Save the targets")
    expect(page.get_by_label("Sale weight, lb")).to_have_value("1300")
    expect(page.get_by_label("Breeding weight, lb")).to_have_value("793.66")
    demo.run("farm", "set", "Glen Rearing", "unit=kg", "sale_weight_kg=")
    demo.settle()
    go(page, "link", "demo")
