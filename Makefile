PYTHON ?= python$(shell cat .python-version)
HOSTS ?= 4 32
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)
LAB := $(VENV)/bin/python -m tests.lab
SCENARIOS := default add_node upgrade doctor
SLOW_SCENARIOS := closed_site hosts full_stack operator_driver rollouts from_release faults kernel

.PHONY: setup lock lint sanity unit coverage check scenario test test-slow demo bench dist reference check-vendors lab-shell lab-down

setup: .venv/.ready

.venv/.ready: .python-version requirements/installer.txt requirements/dev.txt
	$(PYTHON) -m venv --clear .venv
	.venv/bin/python -m pip install --quiet --require-hashes -r requirements/installer.txt
	.venv/bin/uv pip install --quiet --compile-bytecode --python .venv --require-hashes -r requirements/dev.txt
	tools/link-collection .venv
	touch $@

lock: setup
	uv pip compile --quiet --generate-hashes --no-header --no-annotate \
		requirements/dev.in -o requirements/dev.txt

lint: setup
	ruff check .
	ruff format --check .
	mypy
	ansible-lint </dev/null

sanity: setup
	tools/sanity

unit: setup
	pytest tests/unit

# More workers than cores, since the tests on the API server mostly wait.
coverage: setup
	mkdir -p build/coverage
	pytest --numprocesses=4 --dist=worksteal --cov --cov-report=json:build/coverage/report.json
	python -m tools.branch_coverage build/coverage/report.json 90

check: setup
	$(MAKE) --jobs=2 --output-sync lint coverage

scenario: setup
	$(LAB) build $(NAME)
	trap '$(LAB) down' EXIT; $(LAB) run molecule test --scenario-name $(NAME)

test: check sanity
	set -e; for name in $(SCENARIOS); do $(MAKE) scenario NAME=$$name; done

test-slow: setup
	set -e; for name in $(SLOW_SCENARIOS); do $(MAKE) scenario NAME=$$name; done

demo: setup
	$(LAB) demo

bench: setup
	$(LAB) build default
	trap '$(LAB) down' EXIT; $(LAB) run python -m tests.bench $(HOSTS)

dist: setup
	ansible-galaxy collection build --force --output-path build

reference: setup
	python -m tools.reference >docs/reference.md

check-vendors: setup
	python -m tools.check_vendors

lab-shell: setup
	$(LAB) run bash

lab-down: setup
	$(LAB) down
