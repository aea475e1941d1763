"""Catalogs as people really save them, through Python, the command and the page."""

import gzip
import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st
from workspaces import holding

import hband
from hband.catalog.read import read_file
from hband.io.files import File
from hband.io.tables.write import table_bytes

CLEAN = pd.DataFrame(
    {
        "star": ["007", "HD 1", "Müller 3", *(f"s{i}" for i in range(7))],
        "teff": np.arange(3600.0, 4600, 100),
        "feh": [-0.5, np.nan, 0.25, -1.25, 0, 0.1, -0.2, 0.3, -0.4, 0.05],
        "CO162": np.arange(5.5, 0.5, -0.5),
        "CO162_err": 0.125,
        "FeH162": np.arange(2.5, 0, -0.25),
    }
)
ASCII = CLEAN.replace("Müller 3", "Muller 3")
CSV = CLEAN.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)


def astropy_bytes(kind, table=None):
    table = Table.from_pandas(ASCII) if table is None else table
    out = io.StringIO() if kind.startswith("ascii") else io.BytesIO()
    table.write(out, format=kind)
    return out.getvalue()


def written(write):
    out = io.BytesIO()
    write(out)
    return out.getvalue()


def zipped(out):
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("stars.csv", CSV)


def scaled(factor, unit=""):
    lines = ["CO162", "CO162_err", "FeH162"]
    frame = CLEAN.assign(**{line: CLEAN[line] * factor for line in lines})
    return frame.rename(columns={line: line + unit for line in lines}).to_csv(index=False)


def with_missing(mark):
    return CLEAN.to_csv(index=False, na_rep=mark)


def vizier():
    rule = "|".join("-" * 5 for _ in CLEAN)
    return (
        f"#\n#RESOURCE=yCat\n\n{HEADER.replace(',', '|')}\n |K|[Sun]|0.1nm|0.1nm|0.1nm\n{rule}\n"
        + BODY.replace(",", "|")
    )


def fits_in_angstrom():
    table = Table.from_pandas(ASCII)
    table["CO162"].unit = "A"  # which astropy takes for ampere
    return astropy_bytes("fits", table)


SAME = {
    "plain.csv": CSV,
    "tabs.tsv": CLEAN.to_csv(index=False, sep="\t"),
    "decimal-commas.csv": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "bars.txt": CLEAN.to_csv(index=False, sep="|"),
    "aligned.txt": CLEAN.to_string(index=False, na_rep=""),
    "sheet.xlsx": written(lambda out: CLEAN.to_excel(out, index=False)),
    "table.parquet": written(CLEAN.to_parquet),
    "table.ecsv": astropy_bytes("ascii.ecsv"),
    "table.fits": astropy_bytes("fits"),
    "unit-A.fits": fits_in_angstrom(),
    "table.vot": astropy_bytes("votable"),
    "table.mrt": astropy_bytes("ascii.mrt"),
    "packed.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "packed.zip": written(zipped),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "cp1252.csv": CSV.encode("cp1252"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "title.csv": f"My giants, measured in May\n\n{CSV}",
    "comments.csv": f"# made by a script\n# teff in K\n{CSV}# the end\n",
    "blank-rows.csv": CSV.replace("\ns3", "\n\n,,,,,\ns3") + "\n\n",
    "dashes.csv": f"{HEADER}\n,-,-,-,-,-\n{BODY}",
    "totals.csv": f"{CSV}Mean,4050,-0.2,3.25,0.125,1.4\nTotal,40500,-9.75,32.5,1.25,13.75\n",
    "vizier.tsv": vizier(),
    "spelled-1.csv": f"Name,Teff,[Fe/H],EW_CO162,e_CO162,FeH162\n{BODY}",
    "spelled-2.csv": f"Star,T_eff (K),FeH,co 162,CO162_err,feh 162\n{BODY}",
    **{
        f"missing-{i}.csv": with_missing(x)
        for i, x in enumerate(["---", "...", "NaN", "-999", "-9999"])
    },
    "unicode-minus.csv": CSV.replace("-", "−"),
    "declared-nm.csv": scaled(0.1, " (nm)"),
    "declared-mA.csv": scaled(1000, " [mA]"),
    "declared-log.csv": CLEAN.assign(teff=np.log10(CLEAN["teff"]))
    .rename(columns={"teff": "logTeff"})
    .to_csv(index=False),
}
# The file, the words that name the cause, and the option that settles it.
AMBIGUOUS = {
    "two-teff.csv": (
        CLEAN.assign(Teff=1.0).to_csv(index=False),
        "could each be Teff",
        "--column teff=teff",
    ),
    "mA.csv": (scaled(1000), "too large for angstrom", "--ew-unit mA"),
    "nm.csv": (scaled(0.1), "small enough to be in nm", "--ew-unit nm"),
    "sign.csv": (
        CLEAN.assign(CO162=-CLEAN["CO162"], FeH162=-CLEAN["FeH162"]).to_csv(index=False),
        "which sign",
        "--ew-sign negative",
    ),
    "log.csv": (
        CLEAN.assign(teff=np.log10(CLEAN["teff"])).to_csv(index=False),
        "log Teff",
        "--teff-unit log",
    ),
}
BAD = {
    "typo.csv": (CSV.replace("4.5,", "4.5x,"), "row 4, column CO162"),
    "ragged.csv": (CSV + "a,1,2\n", "3 cells where the header has 6"),
    "empty.csv": ("", "is empty"),
    "header.csv": (HEADER, "no rows|no table"),
    "binary.csv": (bytes(range(256)) * 4, "neither text nor"),
    "cut.fits": (astropy_bytes("fits")[:5800], "cannot be read"),
}


def as_file(name, content):
    return File.holding(name, content.encode() if isinstance(content, str) else content)


def saved(folder, name, content):
    (folder / name).write_bytes(as_file(name, content).fetch())
    return folder / name


def assert_clean(catalog, suffix=""):
    assert list(catalog["star"]) in (list(CLEAN["star"]), list(ASCII["star"]))
    for name in CLEAN.columns[1:]:
        np.testing.assert_allclose(catalog[name + suffix * (name in ("teff", "feh"))], CLEAN[name])


def unescaped(elements):
    return " ".join(re.sub(r"[\\\u2060]", "", element.value) for element in elements)


@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_catalog(name, tmp_path, command, page):
    path = saved(tmp_path, name, SAME[name])
    assert_clean(hband.read_catalog(path))
    results = command("estimate", path).table
    assert_clean(results, "_input")
    np.testing.assert_allclose(results["teff"], hband.estimate(CLEAN)["teff"], atol=0.11)
    app = page("catalog", workspace=holding("catalog", [File.of(path)]))
    assert_clean(app.session_state["workspace"].catalog.table)
    assert "10 rows" in unescaped(app.caption) and "1 missing" in unescaped(app.caption)


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_ambiguity_is_a_question(name, tmp_path, command, page):
    content, cause, option = AMBIGUOUS[name]
    path = saved(tmp_path, name, content)
    refusal = command("fit", path, "--target", "teff", "--lines", "CO162,FeH162").refusal
    assert cause in refusal and option.split()[0] in refusal
    assert_clean(command("estimate", path, *option.split()).table, "_input")

    app = page("catalog", workspace=holding("catalog", [File.of(path)]))
    assert cause in unescaped(app.warning)
    assert app.session_state["workspace"].catalog.file is None
    question = next(radio for radio in app.radio if radio.label == "Which is it?")
    question.set_value(re.split("[ =]", option)[-1]).run()
    assert_clean(app.session_state["workspace"].catalog.table)


@pytest.mark.parametrize("name", BAD)
def test_bad_file_is_refused_and_loses_nothing(name, tmp_path, command, page):
    content, cause = BAD[name]
    path = saved(tmp_path, name, content)
    assert re.search(cause, command("fit", path, "--target", "teff", "--lines", "CO162").refusal)
    app = page("catalog", workspace=holding("catalog", [as_file("good.csv", CSV)]))
    app.session_state["workspace"].uploads["catalog"].files = [File.of(path)]
    assert re.search(cause, unescaped(app.run().error)) and not app.exception
    assert_clean(app.session_state["workspace"].catalog.table)


@given(st.text("äéüñÅ−–αβ星", min_size=1, max_size=3))
def test_short_utf8_is_never_taken_for_another_encoding(letters):
    content = f"star,teff,feh\n2M0852{letters}1,4429.1,0.05\n2M15182499+0203098,4242.6,−1.12\n"
    catalog = hband.read_catalog(as_file("short.csv", content))
    assert (catalog["star"][0], catalog["feh"][1]) == (f"2M0852{letters}1", -1.12)


def test_feh_is_never_the_feh162_line():
    catalog = hband.read_catalog(as_file("x.csv", "star,FeH,CO162\na,-0.5,3\n"))
    assert catalog["feh"][0] == -0.5 and "FeH162" not in catalog


GAIA = 4472832130942575873


@pytest.mark.parametrize("kind", ["csv", "fits", "votable", "parquet"])
def test_long_ids_stay_exact_beside_a_blank(kind, tmp_path, command):
    table = Table({"source_id": MaskedColumn([GAIA, 1], mask=[False, True]), "CO162": [3.0, 2.0]})
    if kind == "parquet":
        content = written(table.to_pandas().to_parquet)
    else:
        content = astropy_bytes("ascii.csv" if kind == "csv" else kind, table)
    stars = command("estimate", saved(tmp_path, f"ids.{kind}", content)).table["star"]
    assert stars[0] == str(GAIA) and pd.isna(stars[1])


def test_one_changed_cell_in_a_large_table_is_a_new_problem(giants, page):
    large = giants[["star", "teff", "CO162"]].sample(60_000, replace=True, random_state=0)
    changed = large.copy()
    changed.iloc[41_234, 1] += 1
    app, keys = page("catalog"), set()
    for frame in (large, changed):
        app.session_state["workspace"].uploads["catalog"].files = [
            as_file("same-name.csv", frame.to_csv(index=False))
        ]
        app.switch_page("pages/catalog.py").run().switch_page("pages/calibrate.py").run()
        keys.add(app.session_state["remembered_problem_calibrate"][1].key)
    assert len(keys) == 2


def test_a_column_can_be_corrected_on_the_page(page):
    app = page(
        "catalog", workspace=holding("catalog", [as_file("x.csv", CSV.replace("teff", "hotness"))])
    )
    assert "teff" not in app.session_state["workspace"].catalog.table
    next(box for box in app.selectbox if box.label == "is in the column").select("hotness").run()
    next(button for button in app.button if button.label == "Use this column").click().run()
    assert_clean(app.session_state["workspace"].catalog.table)


def test_a_real_vizier_export_is_read(library):
    table = read_file(library / "tables" / "vizier_xsl_dr2.tsv", {}).catalog
    assert (table["star"][0], table["file"][0]) == ("HD 224926", "X0022")


names = st.text(
    st.characters(categories=("L", "N", "P", "S"), max_codepoint=0x3FF), min_size=1, max_size=10
)
ews = st.floats(1.5, 9) | st.just(np.nan)


@given(
    st.lists(st.tuples(names, ews), min_size=1, max_size=6),
    st.sampled_from(["CSV", "TSV", "ECSV", "VOTable", "Parquet"]),
)
def test_what_is_written_reads_back(rows, kind):
    frame = pd.DataFrame(rows, columns=["star", "CO162"]).assign(teff=4000.0)
    back = hband.read_catalog(File.holding("x", table_bytes(frame, kind)))
    assert list(back["star"]) == list(frame["star"])
    np.testing.assert_array_equal(back["CO162"], frame["CO162"])


@given(st.sampled_from(sorted(SAME)), st.floats(0, 1), st.binary(max_size=6), st.booleans())
def test_a_damaged_file_gives_a_table_or_one_sentence(name, where, junk, cut):
    content = as_file(name, SAME[name]).fetch()
    at = int(where * len(content))
    damaged = content[:at] + junk + (b"" if cut else content[at + len(junk) :])
    try:
        assert len(hband.read_catalog(File.holding(name, damaged))) <= 12
    except hband.HbandError as error:
        assert name in str(error)
