"""What is typed or picked on a page is what a fit or a report uses."""

import shlex

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from hband import cli
from hband.catalog.select import Cuts, exclusions
from hband.dashboard.views.picking import picked
from hband.errors import HbandError
from hband.io.number_lists import parse_numbers
from hband.present.report import analysis, bundle
from hband.relations import compare
from hband.relations.overlay import Published
from hband.relations.settings import Relation


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("5200,5; -220,3", (5200.5, -220.3)),
        ("-0,5;", (-0.5,)),
        ("−0.3,0.3", (-0.3, 0.3)),
        ("5200,-220", (5200, -220)),
        ("5200, -220 3e-1", (5200, -220, 0.3)),
    ],
)
def test_a_typed_list_is_read(text, numbers):
    assert parse_numbers(text, "List") == numbers


@pytest.mark.parametrize("text", ["-0,5", "5200,5, -220,3", "5,200; -220", "5,200.5, -220"])
def test_an_ambiguous_comma_is_refused(text):
    with pytest.raises(HbandError, match="two ways"):
        parse_numbers(text, "List")


def test_the_command_keeps_commas_between_coefficients():
    assert Published.parse("teff:CO162=5200,-220,3").coefficients == (5200, -220, 3)


def test_the_report_takes_the_settings_of_the_pages():
    def page():
        from unittest.mock import patch

        import streamlit as st

        from hband.dashboard.views import compare, selection
        from hband.relations import paper

        if st.session_state.get("on_report"):
            with patch.object(compare.background, "computed", return_value=None) as computed:
                compare.report(paper.single_line("teff", "CO162"))
            st.session_state["plan"] = computed.call_args.args[1][1]
        else:
            selection.group_controls()

    app = AppTest.from_function(page, default_timeout=60).run()
    app.text_input("group_edges").set_value("-0,5; 0,1")
    app.number_input("group_teff_limit").set_value(4500).run()
    app.session_state["on_report"] = True
    app.session_state["workspace"].forms.orders["compared_order_teff"] = 2
    plan = app.run().session_state["plan"]
    assert (plan.group_edges, plan.group_teff_limit, plan.order("teff")) == ((-0.5, 0.1), 4500, 2)
    assert "quadratic" in str(plan) and "-0.5, 0.1, for Teff up to 4500 K" in str(plan)
    again = cli.parser().parse_args(shlex.split(bundle._command("x.csv", {}, plan))[1:])
    assert (again.group_edges, again.group_teff_limit) == ([-0.5, 0.1], 4500)
    assert (again.teff_order, again.feh_order) == ("2", "best")


def test_the_report_fits_what_its_plan_says(giants):
    class Recording(analysis.Analysis):
        def fit(self, relation):
            raise LookupError(relation)

    plan = analysis.Plan(group_edges=(-0.5,), group_teff_limit=4500, teff_order="2")
    report = Recording(giants, plan, print)
    assert report.relation("teff", "CO162").order == 2
    with pytest.raises(LookupError) as asked:
        report._by_metallicity(report.relation("teff", "CO162"))
    (groups,) = asked.value.args
    assert (groups.order, groups.group_edges, groups.cuts.teff_range[1]) == (1, (-0.5,), 4500)


def test_blank_and_repeated_names_are_left_out_by_row(giants):
    catalog = giants.iloc[10:15].assign(star=["", "twin", "twin", "own", None])
    cuts = Cuts(exclude=exclusions(catalog, np.array([0, 2, 3])))
    cuts.check(catalog)
    assert cuts.exclude == ("row:1", "row:3", "own")
    assert list(np.flatnonzero(cuts.keeps(catalog))) == [1, 4]
    assert list(np.flatnonzero(Cuts(exclude="twin").keeps(catalog))) == [0, 3, 4]
    with pytest.raises(HbandError, match="row:6"):
        Cuts(exclude="row:6").check(catalog)


def test_a_selection_takes_stars_that_are_not_drawn_and_no_namesakes():
    x, y = np.random.default_rng(1).random((2, 5000))

    def taken(**shapes):
        selection = {"points": [], "box": [], "lasso": []} | shapes
        return list(picked(selection, ["twin"] * 5000, [(y, x), (x, y)]))

    assert taken(box=[{"xref": "x2", "x": [0.5, 0], "y": [0, 1]}]) == list(x <= 0.5)
    assert taken(lasso=[{"xref": "x", "x": [0, 1, 0], "y": [0, 0, 1]}]) == list(x + y < 1)
    assert taken(points=[{"x": x[7], "y": y[7], "customdata": "twin"}]) == list(x == x[7])


def test_the_search_for_pairs_leaves_a_row_out_once(giants):
    stars = giants.filter(["star", "teff", "CO162", "CO156"]).dropna()
    relation = Relation("teff", ("CO162",), cuts=Cuts(exclude="row:1"))
    assert compare.search_pairs(stars, relation).stars == len(stars) - 1
