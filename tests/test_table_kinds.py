"""Tables that could give a plausible wrong number: each gives the right one, or says why not."""

import io
import subprocess
import sys
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

import hband
from hband.catalog.read import holds_ews, read_file
from hband.errors import Question, reading
from hband.io.files import File
from hband.io.tables.write import table_bytes

NAN = np.nan


def as_file(content):
    return File.holding("x", content.encode() if isinstance(content, str) else content)


def read(content, **answers):
    return hband.read_catalog(as_file(content), **answers)


def workbook(rows, **cells):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(out)
    return out.getvalue()


def assert_holds(catalog, expected):
    for name, values in expected.items():
        assert catalog[name].tolist() == pytest.approx(values, nan_ok=True), name


TWO = {"CO162": [2.147, 3.607]}
RIGHT = {
    "two words, xlsx": (
        workbook([["star", "CO162", "Cluster name"], ["M 1", 2.147, "M"], ["M 2", 3.607, "M"]]),
        TWO,
    ),
    "two words, tabs": ("star\tCO162\tCO162 err\nM 1\t2.147\t0.1\nM 2\t3.607\t0.1\n", TWO),
    "tabs that align": ("star\t\tCO162\nlongname1\t2.147\nb\t\t3.607\n", TWO),
    "two-line header": (workbook([["star", "CO162\n(mA)"], ["a", 2147], ["b", 3607]]), TWO),
    "R": ('"CO156","CO162"\n"1",1.8,2.147\n"2",3.08,3.607\n', TWO),
    "R, spaces": (
        '"CO156" "CO162"\n"HD 1" 1.8 2.147\n"HD 2" 3.08 3.607\n',
        TWO | {"star": ["HD 1", "HD 2"]},
    ),
    "closing commas": ("star,CO162\na,2.147,\nb,3.607,\n", TWO),
    "thousands, shown": (
        'star,teff,CO162\na,"4,500",2.1\nb,"4,100",3\n',
        {"teff": [4500, 4100]},
    ),
    "semicolons": ("star;CO162\na;2,147\nb;3,607\n", TWO),
    "two-line note": ('star,CO162,note\na,2.147,"seen, twice\nby Ana"\nb,3.607,\n', TWO),
    "class K": ("star,class,CO162\nA,K,\nb,K,3\n", {"CO162": [NAN, 3]}),
    "Max and Min": ("star,CO162\na,2\nb,5\nMax,3\nMin,4\n", {"CO162": [2, 5, 3, 4]}),
    "a true maximum": ("star,CO162\na,2\nb,5\nMax,5\n", {"CO162": [2, 5]}),
    "nines": ("star,CO162\na,999\nb,99.99\nc,-9.99\nd,3\n", {"CO162": [NAN, NAN, NAN, 3]}),
    "999 mA": ("star,CO162 (mA)\na,999\nb,3000\n", {"CO162": [0.999, 3]}),
    "two sides": ("CO162,CO162_errm,CO162_errp\n2,-0.2,0.4\n", {"CO162_err": [0.3]}),
    "VizieR sides": ("CO162,E_CO162,e_CO162\n2,0.2,0.4\n", {"CO162_err": [0.3]}),
    "repeated err": ("CO156,err,CO162,err\n2,0.1,3,0.2\n", {"CO162_err": [0.2]}),
    "qualified": ("Teff_spec,e_Teff_spec,CO162\n4000,99,3\n", {"teff_err": [99]}),
    "Gaia": ("Source,CO162\n4873214862074860545,3\n", {"star": ["4873214862074860545"]}),
    "IPAC": ("|star|CO162|\n|char| real|\n|    |   mA|\n|null|   -1|\n a     2147\n b       -1\n",
             {"CO162": [2.147, NAN]}),
}  # fmt: skip
REFUSED = {
    "short header": ("CO156,CO162\n1,1.8,2.1\n2,3.1,3.6\n", "--unnamed-column"),
    "short, spaces": ("CO156 CO162\n1 1.8 2.1\n2 3.1 3.6\n", "--unnamed-column"),
    "thousands": ('star,CO162 (mA)\na,"2,147"\n', "row 2.*--decimal-mark"),
    "thousands, points": ("star;CO162 (mA)\na;2.147\nb;980\n", "--decimal-mark"),
    "nm": ("star,CO162\na,0.21\n", "in nm"),
    "ditto": ('star,note,CO162\na,x,2\nb,",3\nc,",4\n', "row 3: a quote"),
    "late quote": ("star,CO162,note\n" + "a,2,x\n" * 500 + 'b,3,"x\n' + "c,4,x\n" * 200_000,
                   "row 502: a quote"),
    "row number": ("Title\n\nstar,CO162\n# note\na,2\n\nb,3x\n", "row 7, column CO162"),
    "sheet's row": (workbook([[], ["star", "CO162"], ["a", 2], [], ["b", "x"]]), "row 5, column"),
    "two Teff": ("Teff,Teff_spec,CO162\n4000,4100,3\n", r"teff=Teff\|Teff_spec\|none"),
    "same name": ("Teff,Teff,CO162\n4000,4100,3\n", r"teff=Teff\|Teff #2\|none"),
}  # fmt: skip


@pytest.mark.parametrize("kind", RIGHT)
def test_gives_the_right_values(kind):
    assert_holds(read(RIGHT[kind][0]), RIGHT[kind][1])


@pytest.mark.parametrize("kind", REFUSED)
def test_names_the_cause(kind):
    with pytest.raises(hband.HbandError, match=REFUSED[kind][1]):
        read(REFUSED[kind][0])


def test_answers_settle_the_questions(tmp_path, command):
    path = tmp_path / "x.csv"
    path.write_text('CO156 (mA),CO162 (mA)\n1,"1,800","2,147"\n2,"3,080","3,607"\n')
    options = ("--unnamed-column", "first", "--decimal-mark", "point")
    assert_holds(command("estimate", path, *options).table, TWO)
    both = "Teff,e_Teff,Teff_spec,e_Teff_spec,CO162\n4000,50,4100,70,3\n"
    assert_holds(read(both, teff="Teff_spec"), {"teff": [4100], "teff_err": [70]})
    assert_holds(read(both, teff="Teff"), {"teff": [4000], "teff_err": [50]})
    assert "teff" not in read(both, teff="none")


@pytest.mark.parametrize("ews", [["2,147", "3,607"], [0.2147, 0.3607], [2147.0, 3607.0]])
def test_a_dataframe_is_questioned_like_a_file(ews):
    with pytest.raises(Question):
        hband.estimate(pd.DataFrame({"star": ["a", "b"], "CO162": ews}))


def test_whatever_is_dropped_is_named():
    account = read("My stars\nstar,CO162\na,2\n# b,3\nc,4\nTotal,6\n").attrs["account"]
    assert all(x in account for x in ("row 1 (My stars)", "row 4 (# b)", "row 6 (Total)"))


def test_limits_and_impossible_ews_are_not_used_and_the_row_says_so():
    content = "star,l_CO162,CO162,Mg157\na,,4,4\nb,<,3,3\nc,,<3,3\nd,,41,3\ne,,,3\n"
    results = hband.estimate(as_file(content))
    assert results["flags"].str.contains("not used").tolist() == [False, True, True, True, False]
    assert results["teff"][1:].nunique() == 1


def test_an_impossible_ew_is_named_and_stays_out_of_a_fit(giants, monkeypatch):
    monkeypatch.setattr(hband.api, "solve", lambda problem, progress: problem)
    giants.loc[3, "CO162"] = 45.0
    with pytest.warns(hband.errors.HbandWarning, match=giants["star"][3]):
        assert hband.fit(giants, lines="CO162").stars["CO162"].max() < 8


def test_a_column_that_the_job_does_not_use_never_refuses():
    content = "star,teff,Teff_spec,feh,FeH,logg,CO162\na,hot,1,2,3,77,3\n"
    assert hband.estimate(as_file(content))["teff"][0] == hband.estimate({"CO162": 3})["teff"][0]


def test_unit_and_sign_apply_to_typed_ews_and_their_errors(command):
    plain = command("estimate", "--ew", "CO162=3.1+-0.4").out
    assert command("estimate", "--ew", "CO162=3100+-400", "--ew-unit", "mA").out == plain
    assert command("estimate", "--ew", "CO162=-3.1+-0.4", "--ew-sign", "negative").out == plain


def test_other_columns_are_held_exactly_with_their_units():
    catalog = read("CO162,Dec,d,V,RV\n,deg,,mag,km/s\n3,-03 01 39.0,-0,1.50,12.0\n")
    assert table_bytes(catalog).decode().endswith(",-03 01 39.0,-0,1.50,12.0\n")
    assert catalog.attrs["units"] == {"Dec": "deg", "V": "mag", "RV": "km/s"}


def test_facts_about_spectra_are_read_on_request():
    labels, roles = as_file("star,RV,R,known logg\na,-12.50,2000,1.5\n"), ["rv", "resolving_power"]
    catalog = read_file(labels, {}, needed=[*roles, "known_logg"]).catalog
    assert_holds(catalog, {"rv": [-12.5], "resolving_power": [2000], "known_logg": [1.5]})


def test_results_read_back_without_a_question():
    results = hband.estimate(as_file("star,Teff,Teff_spec,CO162 (A)\na,4900,4950,0.3\n"))
    results = results.assign(teff_err=90.0, feh_err_random=0.1, teff_feh_corr=0.5, CO162_bad=0.0)
    assert_holds(read(table_bytes(results)), {"teff": list(results["teff"]), "CO162": [0.3]})


def test_a_librarys_words_do_not_reach_the_user():
    with pytest.raises(hband.HbandError) as caught, reading("x", "a table"):
        raise KeyError("buffer is too small")
    assert "buffer" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "answers", "expected"),
    [
        ("two_word_header.xlsx", {}, TWO),
        ("two_word_header.tsv", {}, TWO),
        ("r_row_names.csv", {}, TWO),
        ("thousands_comma.csv", {"decimal_mark": "point"}, TWO),
        ("two_stars_in_nm.csv", {"ew_unit": "nm"}, TWO),
        ("empty_first_rows.csv", {}, {"star": ["HD1", "HD2", "b"]}),
        ("stars_named_max_min.csv", {}, {"star": ["Max", "Min", "Ana"]}),
        ("asymmetric_errors.csv", {}, {"CO162_err": [0.85]}),
        ("repeated_err.csv", {}, {"Fe166_err": [0.8]}),
        ("upper_limit_column.csv", {}, {"CO162": [4.1, NAN]}),
        ("unused_teff_zero.csv", {}, {"CO162": [2.1, 3, 3]}),
        ("dashes.mrt", {}, {"Fe166": [1.125, NAN, 1.625]}),
        ("ipac.tbl", {}, {"CO162": [4.1, NAN, 1.2]}),
        ("fits_ascii_tnull.fits", {}, {"CO162": [4.1, NAN, 1.2]}),
        ("declinations.csv", {}, {"Dec": ["-03 01 39.0", "+29:05:25.5"]}),
        ("minus_zero.csv", {}, {"decd": ["-0", "12"]}),
        ("one_far_cell.xlsx", {}, {"CO162": [2.1, NAN]}),
    ],
)
def test_collected_cases(library, name, answers, expected):
    path = library.parent / "cases" / "tables" / name
    if not path.exists():
        pytest.skip("needs the collected cases")
    assert_holds(hband.read_catalog(path, **answers), expected)


CAPPED = """
import resource, sys, hband
hband.sample_catalog()
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (1 << 30),) * 2)
for path in sys.argv[1:]:
    try:
        print(len(hband.read_catalog(path)))
    except hband.HbandError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_small_files_cannot_ask_for_much_memory(tmp_path):
    top = [["star", "CO162"], ["a", 2.1]]
    diagonal = {f"{openpyxl.utils.get_column_letter(i)}{i}": 1 for i in range(3, 6000)}
    ecsv = table_bytes(pd.DataFrame({"CO162": [2.0], "note": "x" * 30_000}), "ECSV")
    files = {
        "far.xlsx": workbook(top, XFD1000000="x"),
        "diagonal.xlsx": workbook(top, **diagonal),
        "blank.csv": b"CO162" + b",x" * 999 + b"\n" * 10**6 + b"3" + b",1" * 999,
        "note.ecsv": ecsv + b"2.0 x\n" * 30_000,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    run = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in files)]
    far, *others = subprocess.run(run, capture_output=True, text=True).stdout.splitlines()
    assert far == "2" and ["which is the limit" in line for line in others] == [True] * 3


def by_astropy(kind):
    def write(frame):
        out = io.StringIO()
        Table.from_pandas(frame).write(out, format=kind)
        return out.getvalue()

    return write


WAYS = {
    **{
        kind: lambda frame, kind=kind: table_bytes(frame, kind)
        for kind in ("CSV", "TSV", "ECSV", "FITS", "VOTable", "Parquet", "xlsx")
    },
    "semicolons": lambda frame: frame.to_csv(index=False, sep=";", decimal=","),
    "bars": lambda frame: frame.to_csv(index=False, sep="|", na_rep="---"),
    "spaces": lambda frame: frame.to_csv(index=False, sep=" ", na_rep="NaN"),
    "R": lambda frame: frame.rename(index=str).to_csv(index_label=False, quoting=2),
    "aligned": lambda frame: frame.to_string(index=False),
    "UTF-16": lambda frame: frame.to_csv(index=False, lineterminator="\r\n").encode("utf-16"),
    "IPAC": by_astropy("ascii.ipac"),
    "MRT": by_astropy("ascii.mrt"),
}
words = st.from_regex(r'[A-Za-z0-9][A-Za-z0-9 ,;"+.]{0,6}[a-z0-9]', fullmatch=True)
words |= st.sampled_from(["K", "A", "007", "M67 1", "nm", "Teff"])
stars = st.tuples(words, st.integers(1500, 9000).map(lambda x: x / 1000) | st.just(NAN), words)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("way", WAYS)
@given(st.lists(stars, min_size=1, max_size=5))
def test_any_table_reads_back_the_same_or_is_refused(way, rows):
    frame = pd.DataFrame([("HD 1", 3.25, "M 5"), *rows], columns=["star", "CO162", "cluster"])
    with suppress(hband.HbandError):
        assert_holds(read(WAYS[way](frame)), frame.to_dict("list"))
    assert_holds(read(WAYS[way](frame[:1].replace(" ", "", regex=True))), {"CO162": [3.25]})


pieces = [*',;|\t "#\n\n\r-<\\', "star", "CO162", "err", "Teff", "2.1", "2,147", "K", "Max", "(mA)"]


@settings(max_examples=300)
@given(
    st.sampled_from(["", "star,CO162\n", "star CO162\n", "|star|CO162|\n ", "CO162\tTeff\n"]),
    st.lists(st.sampled_from(pieces), max_size=25).map("".join),
)
def test_our_parsers_fail_only_with_our_own_messages(header, body):
    try:
        read(header + body)
    except hband.HbandError as error:
        assert error.__cause__ is None


@pytest.mark.parametrize(
    ("column", "remark", "expected"),
    [("CO162", "", True), ("EW_Fe166", "", True), ("flux", "TTYPE1  = 'CO162'", False)],
)
def test_a_fits_file_is_a_catalog_by_its_columns_in_any_extension(column, remark, expected):
    primary, out = fits.PrimaryHDU(np.ones(9)), io.BytesIO()
    primary.header.add_history(remark)
    tables = [fits.table_to_hdu(Table({name: [1.0]})) for name in ("exposure", column)]
    fits.HDUList([primary, *tables]).writeto(out)
    assert holds_ews(as_file(out.getvalue()), {}, ()) is expected
