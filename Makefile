# Each target installs what it needs into a virtual environment in this folder.
PYTHON ?= python3
SOURCES := pyproject.toml setup.py $(shell find simlab fakes scenarios -type f -not -name '*.pyc')

PYTEST := pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo install test test-interpreted lint clean

demo: install
	.venv/bin/simlab run which-effort

# The compiled build, or the same source interpreted where there is no C compiler.
install: .venv/installed
.venv/installed: $(SOURCES)
	@echo "Installing simlab into .venv; compiling takes about two minutes."
	$(PYTHON) -m venv .venv
	rm -rf build
	.venv/bin/pip install --quiet .
	.venv/bin/simlab --version
	touch $@

# An editable, interpreted install.
.venv-dev/installed: pyproject.toml setup.py
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install --quiet --editable '.[test,lint]'
	touch $@

.venv/testable: .venv/installed
	.venv/bin/pip install --quiet --only-deps '.[test]'
	touch $@

# The build that users get. Interpreted, the same tests take about twice as long.
test: .venv/testable
	.venv/bin/$(PYTEST) $(TESTS)

# Needs no new build after an edit.
test-interpreted: .venv-dev/installed
	.venv-dev/bin/$(PYTEST) $(TESTS)

lint: .venv-dev/installed
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports

clean:
	rm -rf .venv .venv-* build dist *.egg-info
