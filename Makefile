PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv

.PHONY: run test test-quick lint sample-data bench

run: $(VENV)/.ready
	$(VENV)/bin/hband app

test: $(VENV)/.ready
	$(VENV)/bin/pytest -n 2 --dist loadfile $(TESTS)

test-quick: $(VENV)/.ready
	$(VENV)/bin/pytest -n 2 --dist loadfile -m "not slow" $(TESTS)

lint: $(VENV)/.ready
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# With SPECTRA=FOLDER the catalog is measured again too: see sample_data/README.md.
sample-data: $(VENV)/.ready
	$(VENV)/bin/python sample_data/rebuild.py $(SPECTRA)

bench: $(VENV)/.ready .venv-peers/.ready
	$(VENV)/bin/python -m benchmarks .venv-peers/bin/python $(PARTS)

$(VENV)/.ready: requirements.txt pyproject.toml
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install -r requirements.txt -e .
	touch $@

.venv-peers/.ready: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install -r benchmarks/peers.txt
	touch $@
