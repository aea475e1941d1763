"""The shipped searches over pairs are what a search gives today."""

from dataclasses import astuple, replace

import pytest

from hband.dashboard import ready_pairs
from hband.relations.compare import search_pairs


@pytest.mark.parametrize("target", ["teff", "feh"])
def test_they_equal_a_new_search(giants, target):
    relation = ready_pairs.usual(target)
    shipped, new = ready_pairs.of_sample(relation), search_pairs(giants, relation)
    assert (shipped.stars, shipped.left_out) == (new.stars, new.left_out)
    for old, now in zip((shipped.single, *shipped.pairs), (new.single, *new.pairs), strict=True):
        assert old.lines == now.lines
        assert astuple(old)[1:] == pytest.approx(astuple(now)[1:], rel=1e-6)
    assert ready_pairs.of_sample(replace(relation, likelihood="normal")) is None


def test_the_page_starts_no_search_for_them(page):
    app = page("compare", compare_view="Pairs")
    assert "remembered_computed_pairs" not in app.session_state
    assert len(app.dataframe[0].value) == len(
        ready_pairs.of_sample(ready_pairs.usual("teff")).pairs
    )
