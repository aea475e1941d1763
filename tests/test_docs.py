"""The manual's examples run, its links lead somewhere, and it names every option."""

import re
import shlex

import pytest

from hband import cli, samples

PAGES = sorted([samples.SITE / "README.md", *samples.SITE.glob("*/README.md")])
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
PAGES += sorted(samples.SITE.glob("docs/*.md"))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda x: f"{x.parent.name}/{x.name}")


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", page.read_text(), re.S)


def commands(page, kind):
    lines = (line for block in blocks(page, kind) for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("hband ")]


@pytest.mark.parametrize("name", ["README.md", "docs/tour.md", "docs/reference.md"])
@pytest.mark.slow
def test_the_examples_run(name, command, tmp_path, monkeypatch):
    page = samples.SITE / name
    (tmp_path / "sample_data").symlink_to(samples.DATA)
    monkeypatch.chdir(tmp_path)
    assert commands(page, "bash")
    for words in commands(page, "bash"):
        outcome = command(*words)
        assert outcome.code == 0 and "Warning" not in outcome.err, (words, outcome.err)
    for block in blocks(page, "python"):
        exec(block, {})


def test_commands_that_need_a_server_or_a_users_files_parse():
    shown = [words for page in PAGES for words in commands(page, "text")]
    assert {cli.parser().parse_args(words).command for words in shown} >= {"app", "report"}


def test_the_example_band_table_measures(command, tmp_path):
    (tmp_path / "bands.csv").write_text(blocks(samples.SITE / "docs/inputs.md", "text")[-1])
    table = command("measure", samples.SPECTRA, "--bands", tmp_path / "bands.csv").table
    assert (table["Wide162"] > 0).all()


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles]


@pytest.mark.parametrize(
    "name", ["app", "measure", "fit", "estimate", "cluster", "report", "validate"]
)
def test_the_reference_names_every_option(name, capsys):
    with pytest.raises(SystemExit):
        cli.main([name, "--help"])
    options = set(re.findall(r"--[a-z-]+[a-z]", capsys.readouterr().out)) - {"--help", "--output"}
    reference = (samples.SITE / "docs/reference.md").read_text()
    assert options and not {option for option in options if f"`{option}" not in reference}
