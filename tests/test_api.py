"""The public calls: their documentation, their layering, and that no option goes unheeded."""

import ast
import doctest
import inspect
from pathlib import Path

import numpy as np
import pytest

import hband
from hband import samples
from hband.catalog.band_table import read_bands
from hband.io.files import File

PACKAGE = Path(hband.__file__).parent
CALLS = [name for name in hband.__all__ if inspect.isfunction(getattr(hband, name))]
LAYERS = [
    {"errors", "wording"},
    {"bands", "io"},
    {"spectra"},
    {"catalog"},
    {"inference", "samples"},
    {"relations", "joint"},
    {"saved"},
    {"intake"},
    {"api"},
    {"present", "validation"},
    {"dashboard"},
    {"cli"},
]


@pytest.mark.parametrize("name", CALLS)
def test_a_public_call_documents_each_argument_and_its_example_runs(name, monkeypatch, tmp_path):
    (tmp_path / "sample_data").symlink_to(samples.DATA)
    monkeypatch.chdir(tmp_path)
    call = getattr(hband, name)
    signature = inspect.signature(call)
    assert "Any" not in str(signature.return_annotation).replace("AnyFit", "")
    assert not [x for x in signature.parameters if f"{x}:" not in call.__doc__]
    examples = doctest.DocTestParser().get_examples(call.__doc__)
    assert examples
    scope = {"hband": hband}
    for example in examples:
        exec(example.source, scope)


def test_imports_never_point_back():
    rank = {name: level for level, names in enumerate(LAYERS) for name in names}
    for path in (x for x in PACKAGE.rglob("*.py") if not x.match("hband/__*__.py")):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ImportFrom):
                for parts in ([*node.module.split("."), x.name] for x in node.names):
                    assert parts[0] != "streamlit" or own == "dashboard", path
                    assert parts[0] != "hband" or rank.get(parts[1], 0) <= rank[own], (path, parts)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"joint": True, "likelihood": "nonsense", "priors": {"x": 1}}, "likelihood or priors"),
        ({"joint": True, "order": 2}, "no order"),
        ({"joint": True, "target": "feh"}, "no target"),
        ({"joint": True, "by_metallicity": True}, "no by metallicity"),
        ({"group_edges": [-0.5]}, "no group edges"),
        ({"by_metallicity": True, "group_edges": []}, "at least one"),
        ({"priors": {"group_scale": 5}}, "no prior group_scale"),
        ({"priors": {"nu_rate": 5}, "likelihood": "normal"}, "no prior nu_rate"),
        ({"sources": ["IRTF", "APOGE"]}, "no source named APOGE"),
    ],
)
def test_an_option_that_the_model_lacks_is_refused(options, cause, giants):
    with pytest.raises(hband.HbandError, match=cause):
        hband.fit(giants, lines="CO162", **options)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["estimate", "--ew", "CO162=3", "--rv", "30"], "rv"),
        (["estimate", samples.SPECTRA, "--ew-sign", "negative"], "ew sign"),
        (["estimate", samples.OTHERS, "--medium", "air"], "medium"),
        (["measure", samples.SPECTRA, "--teff-unit", "log"], "teff unit"),
    ],
)
def test_an_option_with_nothing_to_act_on_is_named(words, named, command):
    outcome = command(*words)
    assert outcome.code == 0 and "Warning: Not used" in outcome.err and named in outcome.err


@pytest.mark.parametrize("ending", ["csv", "xlsx", "fits"])
def test_a_sheet_that_does_not_exist_is_refused(ending, command, tmp_path):
    assert command("estimate", "--ew", "CO162=3", "-o", tmp_path / f"x.{ending}").code == 0
    assert "no sheet Two" in command("estimate", tmp_path / f"x.{ending}", "--sheet", "Two").refusal


def test_a_known_teff_is_checked_against_a_relations_range():
    fit = hband.load_fit(Path(__file__).with_name("fit_formats") / "1-relation.nc")
    assert "Teff outside" in hband.estimate({"CO162": 3, "Fe166": 1}, fit, teff=6500)["flags"][0]


def test_the_sample_is_the_callers_own():
    mine = hband.sample_catalog()
    mine.loc[0, "teff"] = -1.0
    assert hband.sample_catalog().loc[0, "teff"] > 0


@pytest.mark.parametrize(
    ("ending", "scale", "shift"),
    [("", 1, 0), (" (vacuum)", 1, 0), (" (air)", 1, 4.42), ("_air [nm]", 10, 4.42)],
)
def test_a_band_table_is_brought_to_vacuum_angstrom(ending, scale, shift):
    names = ("blue_lo", "blue_hi", "feature_lo", "feature_hi", "red_lo", "red_hi")
    limits = np.array([16135, 16160, 16165, 16230, 16270, 16310])
    text = f"name,{','.join(x + ending for x in names)}\nWide,{','.join(map(str, limits / scale))}"
    band = read_bands(File.holding("bands.csv", text.encode())).bands[0]
    np.testing.assert_allclose(band.limits, limits + shift, atol=0.05)


@pytest.mark.parametrize("more", [[], ["--json"], ["--by-metallicity"]])
@pytest.mark.slow
def test_fit_ends_its_output_with_a_newline(more, command):
    outcome = command("fit", samples.CATALOG, "--target", "teff", "--lines", "CO162", *more)
    assert outcome.out.endswith("\n") and outcome.err.endswith("\n")


def test_every_public_signature_can_be_inspected():
    public = [getattr(hband, name) for name in hband.__all__ if not name.startswith("_")]
    classes = [x for x in public if inspect.isclass(x) and not issubclass(x, Exception)]
    methods = [x for kind in classes for _, x in inspect.getmembers(kind, inspect.isfunction)]
    calls = [*filter(inspect.isfunction, public), *classes, *methods]
    assert {"estimate", "plot", "to_arviz"} <= {call.__name__ for call in calls}
    for call in calls:
        inspect.signature(call)  # raises NameError for a type that is imported only for mypy
