"""Users' journeys in Chromium. Any exception shown, console error or outside request fails."""

import re
import socket
import zipfile

import pandas as pd
import pytest
from browser import CHROMIUM, Visitor, chromium, expect, server

import hband
from hband import samples
from hband.dashboard import internals
from hband.present.rounding import parameter

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def url():
    with server() as (address, _):
        yield address


@pytest.fixture
def user(browser, url):
    visitor = Visitor(browser, url)
    yield visitor
    visitor.settle().context.close()


@pytest.fixture
def own_catalog(tmp_path, giants):
    own = giants.query("feh > -0.9").filter(["star", "teff", "feh", "CO162", "CO156", "Fe166"])
    own.rename(columns={"teff": "T_eff (K)"}).to_csv(
        path := tmp_path / "![x](y) <b>$_$.csv", index=False, sep=";"
    )
    return path


def test_it_listens_on_loopback_only(url):
    """127.0.0.2 is this computer too, but not the address that the server was given."""
    with pytest.raises(OSError):
        socket.create_connection(("127.0.0.2", int(url.rpartition(":")[2])), timeout=2)


def test_a_spectrum_gives_parameters(user):
    spectrum = samples.SPECTRA / "M67_giant.csv"
    expected = parameter("teff", hband.estimate(spectrum)["teff"][0])
    user.open().sees("calibrator").click("Upload").upload("Spectra, or", spectrum).sees(expected)
    user.go("Spectra").plots(2).upload("Spectra:", spectrum).click("Send to Look up").sees(
        expected
    ).sees("from the whole spectrum").plots(3)
    user.page.get_by_text("Use only the EWs").click()
    user.sees(parameter("teff", hband.estimate(spectrum, ews_only=True)["teff"][0])).plots(2)


def test_typed_values_answer_at_once_and_can_be_shared(user, browser, url, tmp_path):
    expected = parameter("teff", hband.estimate({"CO162": (3.1, 0.1), "Fe166": 1.2})["teff"][0])
    user.open().click("Type EWs").type("CO162", "3.1+-0.1")
    user.page.get_by_label("Fe166", exact=True).press_sequentially("1.2")
    user.sees(expected).settle()
    saved = pd.read_csv(user.download("CSV", tmp_path / "result.csv"))
    assert [parameter("teff", x) for x in saved["teff"]] == [expected]
    friend = Visitor(browser, url).open(user.page.url.removeprefix(f"{url}/")).sees(expected)
    friend.type("Fe166", "much").sees("is not a number").context.close()
    user.go("Learn").go("Look up").sees(expected)


def test_own_catalog_to_saved_fit_to_look_up(user, browser, url, own_catalog, tmp_path):
    user.open("catalog").plots(1).upload("Your own catalog", own_catalog).sees("T_eff (K) as Teff")
    user.go("Calibrate").sees(own_catalog.name).choose("Line", "CO156").click("quadratic").sees(
        "CO156²"
    )
    saved = user.download("Download fit", tmp_path / "mine.nc")
    fit = hband.load_fit(saved)
    assert (fit.settings.lines, fit.settings.order) == (("CO156",), 2)
    assert len(fit.stars) == hband.read_catalog(own_catalog)["CO156"].count()
    for view in ("Posteriors", "Residuals", "Diagnostics", "Model"):
        user.click(view)
    user.sees("--lines CO156 --order 2").go("Catalog").sees(own_catalog.name).go("Calibrate").sees(
        "CO156²"
    )

    other = Visitor(browser, url).open("calibrate").sees("the sample giants")
    other.click("Load fit").upload("A saved fit", saved).dismiss().sees("CO156²").sees("mine.nc")
    (tmp_path / "cut.nc").write_bytes(saved.read_bytes()[:5000])
    other.click("Load fit").upload("A saved fit", tmp_path / "cut.nc").dismiss().sees(
        "cut off"
    ).sees("CO156²")
    other.go("Look up").click("Fit").upload("Open a saved fit", saved).dismiss()
    other.click("Type EWs").type("CO156", "3").sees(
        parameter("teff", hband.estimate({"CO156": 3}, fit)["teff"][0])
    )
    other.context.close()


def test_a_table_is_looked_up_and_downloaded(user, own_catalog, tmp_path):
    user.open().click("Upload").upload("Spectra, or", own_catalog).sees("flagged")
    results = pd.read_csv(user.download("CSV", tmp_path / "results.csv").open())
    assert list(results["teff"]) == list(hband.estimate(own_catalog)["teff"])


def test_stars_are_left_out_and_put_back(user, tmp_path):
    user.open("calibrate").sees("of 114")
    user.page.wait_for_function("document.querySelector('.nsewdrag')?.getBBox().width > 600")
    points = user.page.locator(".scatterlayer .trace").first.locator(".point").all()
    box = max((x.bounding_box() for x in points), key=lambda x: x["y"])  # the coolest stands alone
    user.page.mouse.move(box["x"] - 6, box["y"] - 6)
    user.page.mouse.down()
    user.page.mouse.move(box["x"] + box["width"] + 6, box["y"] + box["height"] + 6, steps=5)
    user.page.mouse.up()
    user.click("Leave out 1 star").sees("of 113")
    assert (
        len(
            hband.load_fit(user.download("Download fit", tmp_path / "fit.nc")).settings.cuts.exclude
        )
        == 1
    )
    user.click("Put back").sees("of 114")
    user.click("Overlay").type("A published relation: m0, a, b, …", "5200, -220").plots(2)


def test_what_is_reset_in_a_closed_popover_stays_reset(user):
    main = user.page.get_by_test_id("stMain")
    user.open().click("Known values").type("Known [Fe/H]", "-0.5").dismiss().sees("Using known")
    user.choose("Star", "Spectrum of a giant in M67").page.get_by_text("Use only the EWs").click()
    user.settle().sees("from EWs")
    assert "Using known" not in main.inner_text()
    user.go("Calibrate").click("Settings").page.get_by_text("Gaussian", exact=True).click()
    user.settle().dismiss().sees("Changed settings").click("Reset settings").click("Residuals")
    assert "Changed settings" not in main.inner_text()


def test_cuts_follow_from_page_to_page(user):
    user.open("catalog").choose("Sources", "IRTF").dismiss().sees("45 of 458")
    user.go("Calibrate").sees("23 of 458").sees("of 23").go("Catalog").sees("45 of 458")


def test_a_long_fit_outlasts_a_change_of_page_and_can_be_cancelled(user):
    user.open("calibrate").click("All, jointly").choose("Lines", "CO162").dismiss().sees(
        "Out of date"
    )
    page = user.page
    page.get_by_role("button", name="Run fit").click()
    page.get_by_role("button", name="Cancel").click()
    user.sees("Cancelled").settle()
    page.get_by_role("button", name="Run fit").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    user.go("Catalog").go("Calibrate").sees("together from 1 line").plots(1)


def test_compare(user, tmp_path):
    user.open("compare").click("Precision").sees("Above 4000 K the most precise: ").plots(1)
    user.choose("Lines", "K152").dismiss().sees("the most precise of the lines chosen: K152")
    user.click("Orders").sees("held-out error").plots(1).click("Pairs").sees("The best pair").click(
        "Lines"
    )
    best = pd.read_csv(user.download("CSV", tmp_path / "lines.csv"))["Line"][0]
    user.page.get_by_test_id("stDataFrame").click(position={"x": 16, "y": 52}, delay=100)
    expect(user.page.locator("h3")).to_contain_text(best)
    user.go("Compare").click("Report").click("Make the report")
    with zipfile.ZipFile(user.download("Download the report", tmp_path / "report.zip")) as archive:
        assert "report/report.html" in archive.namelist()


def test_a_plot_can_be_saved(user, tmp_path):
    user.open("catalog").plots(1).page.locator(".js-plotly-plot").hover()
    assert user.download("Download plot", tmp_path / "plot").read_bytes().startswith(b"\x89PNG")


def test_metallicity(user):
    user.open("metallicity").sees("compared where both have stars").plots(2)
    user.type("Group edges in [Fe/H]", "-0.1").sees("above -0.1 stars")
    for view in ("Posteriors", "Residuals", "Diagnostics"):
        user.click(view).plots(1)


def test_a_lessons_link_opens_on_a_cold_server(browser):
    with server() as (cold, _):
        pupil = Visitor(browser, cold).open("learn?lesson=Outliers&outliers=9").plots(1)
        pupil.sees("Simulated stars")
        expect(pupil.page.get_by_role("slider", name="Outliers among")).to_have_attribute(
            "aria-valuetext", re.compile("^9")
        )
        counts = {"EW": 1, "A real night": 2, "Priors": 2, "Overfitting": 1, "Pooling": 2}
        for lesson, plots in counts.items():
            pupil.click(lesson).plots(plots)
        assert "lesson=Pooling" in pupil.page.url
        pupil.go("Catalog").context.close()


def test_a_workspace_outlasts_a_reload(user, own_catalog, tmp_path):
    user.open("catalog").upload("Your own catalog", own_catalog).go("Calibrate")
    user.click("Posteriors").click("Settings").type("Sd of the slopes", "50")
    expect(user.page.get_by_label("Refit whenever")).to_be_checked()
    user.dismiss().sees("sd of the slopes 50")
    formula = user.page.locator("h3").inner_text()
    user.go("Workspace").page.get_by_test_id("stDataFrame").click(
        position={"x": 16, "y": 52}, delay=100
    )
    user.type("Name", "<b>Tight</b>")
    saved = user.download("Download workspace", tmp_path / "mine.hband")
    user.open("workspace").sees("0 fits").upload("Open a saved", saved).sees("is open")
    user.go("Calibrate").sees(own_catalog.name).sees(formula).sees("<b>Tight</b>")


def test_a_fits_name_stays_text_in_the_table_of_relations(user):
    name = "a | *b* -> c <-> d -- e >= :star: \\"
    user.open("calibrate").choose("Line", "Al167").sees("Al167").go("Workspace")
    user.page.get_by_test_id("stDataFrame").click(position={"x": 16, "y": 52}, delay=100)
    user.type("Name", name).go("Look up").sees("and yours")
    cells = user.page.get_by_role("row").last.get_by_role("cell").all_inner_texts()
    assert cells[0].replace("\u2060", "") == f"{name}: Teff from Al167, linear"
    assert re.fullmatch(r"\d{4} K", cells[1])


def test_code_can_be_copied_but_the_grid_exports_nothing(user):
    user.open("calibrate").click("Model").page.get_by_test_id("stCode").first.hover()
    expect(user.page.get_by_role("button", name="Copy to clipboard").first).to_be_visible()
    user.click("Posteriors").page.get_by_test_id("stDataFrame").first.hover()
    expect(user.page.get_by_role("button", name="Search").first).to_be_visible()
    export = user.page.locator(f"[aria-label='{internals.GRID_EXPORT}']")
    expect(export.first).to_be_attached()
    expect(export.first).to_be_hidden()
