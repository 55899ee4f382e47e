# Every target does its own set-up, given Python 3.11+ and Node 20+.
#
#   make demo [NODE=real] [PORT=8000]     the dashboard, on a private Kubernetes, with examples running
#   make test [NODE=real] [ARGS="-k x"]   static checks and tests
#   make test-real                        only the tests in which containers really run
#   make test-long                        the tests that take too long for make test
#   make test-explore [ROUNDS=3]          explores applications with planted weaknesses, and their twins
#   make test-oldest [ARGS="-k x"]        make test, on the oldest Kubernetes that pullcord supports
#   make test-images                      builds both Dockerfiles, and runs the chart on a real node
#   make test-netem                       the faults that need netem or cgroup v2, in a small virtual machine
#   make lint                             static checks only
#   make bench [NODE=real] [ARGS=serial]  benchmarks
#   make torture [RUNS=200] [SEED=1]      mixed runs while every part of an installation fails
#   make verdicts                         the pod-loss example, 30 times quiet and 30 times starved
#   make dashboard                        builds the front end into workflows_app/dashboard
#   make pins                             rewrites requirements*.txt from pyproject.toml

PYTHON ?= python3
BIN := .venv/bin
DASHBOARD := workflows_app/dashboard/index.html
NODE_MODULES := frontend/node_modules/.package-lock.json
FRONTEND := $(shell find frontend examples -name node_modules -prune -o -name __pycache__ -prune -o -type f -print)
PYTHON_CHECKS := check-types check-style check-layers check-migrations
CHECKS := $(PYTHON_CHECKS) check-frontend

# npm exports NODE as the path of its own program, so only the command line may set these.
NODE :=
PORT :=
ARGS :=
KUBERNETES :=
RUNS := 200
SEED := 1
ROUNDS := 3
REAL_PACKAGES = $$($(BIN)/python -m workflows_app.sandbox.packages)
NODE_PACKAGES = $(if $(filter real,$(NODE)),$(REAL_PACKAGES))
DEMO_NODE = $(shell [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && echo real)
DEMO_PACKAGES = $(REAL_PACKAGES) $$($(BIN)/python -m workflows_app.sandbox.real.demo_images)
# The real node needs root. In CI its tests must run, so there the lack of root is an error.
REAL_TOO := $(if $(NODE)$(ARGS),,$(or $(CI),$(filter Linux-0,$(shell uname)-$(shell id -u))))
REAL_TEST_PACKAGES = $(REAL_PACKAGES) buildah chromium-headless-shell docker-registry microsocks nginx postgresql redis-server
TEST_PACKAGES = $(if $(filter real,$(NODE))$(REAL_TOO),$(REAL_TEST_PACKAGES))
PYTEST_ON = $(BIN)/python -m pytest $(if $(KUBERNETES),--kubernetes $(KUBERNETES)) --node
PYTEST = $(PYTEST_ON) $(or $(NODE),simulated)
SIDE_BY_SIDE = $(MAKE) --no-print-directory --keep-going --jobs=3 $(if $(filter output-sync,$(.FEATURES)),-O)
unexport NODE PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-packages test-own-sandboxes test-real test-long test-explore test-oldest test-images test-netem lint bench torture verdicts dashboard pins $(CHECKS)
.DELETE_ON_ERROR:

demo: .venv/installed $(DASHBOARD)
	@.ci/install-packages $(if $(filter real,$(or $(NODE),$(DEMO_NODE))),$(DEMO_PACKAGES))
	$(BIN)/pullcord serve --demo $(if $(NODE),--node $(NODE)) $(if $(PORT),--port $(PORT))

# Side by side, since installing, checking and the tests that need the cluster to themselves leave a core idle.
test:
	@$(SIDE_BY_SIDE) .venv/installed-dev $(DASHBOARD) test-packages check-frontend
ifeq ($(ARGS),)
	@$(SIDE_BY_SIDE) test-own-sandboxes $(PYTHON_CHECKS)
	$(PYTEST) -m "(alone or undisturbed) and not own_sandbox" --numprocesses 2 --dist loadgroup
	$(PYTEST) -m "not (alone or undisturbed or own_sandbox)" --numprocesses 4 --dist worksteal
	$(if $(REAL_TOO),@$(MAKE) --no-print-directory test-real)
else
	@$(SIDE_BY_SIDE) $(PYTHON_CHECKS)
	$(PYTEST) $(ARGS)
endif

test-packages: $(if $(TEST_PACKAGES),.venv/installed) | $(BIN)/pip
	@.ci/install-packages postgresql redis-server chromium-headless-shell prometheus curl jq pgbouncer microsocks $(TEST_PACKAGES)

test-own-sandboxes:
	$(PYTEST) -m own_sandbox

test-real: .venv/installed-dev $(DASHBOARD)
	@.ci/install-packages $(REAL_TEST_PACKAGES)
	$(PYTEST_ON) real -m "(real or also_real) and own_sandbox"
	$(PYTEST_ON) real -m "(real or also_real) and not own_sandbox" --numprocesses 2 --dist worksteal

test-long: .venv/installed-dev $(DASHBOARD)
	@.ci/install-packages $(REAL_TEST_PACKAGES) glewlwyd
	$(PYTEST_ON) simulated --long -m "long and not real"
	$(PYTEST_ON) real --long -m "long and (real or also_real) and own_sandbox"
	$(PYTEST_ON) real --long -m "long and (real or also_real) and not own_sandbox" --numprocesses 2 --dist worksteal

test-explore: .venv/installed-dev
	@.ci/install-packages $(REAL_PACKAGES)
	$(PYTEST_ON) real -s tests/explore/test_planted.py --explorations $(ROUNDS)

test-oldest:
	@$(MAKE) --no-print-directory test KUBERNETES=oldest

test-images: .venv/installed-dev
	@.ci/install-packages $(REAL_TEST_PACKAGES) mmdebstrap
	$(PYTEST_ON) real --build-images tests/operations/test_in_cluster.py

test-netem: .venv/installed-dev
	@.ci/install-packages $(REAL_PACKAGES) qemu-system-x86
	$(BIN)/python -m pytest -s --boot-vm tests/netem

bench: .venv/installed-dev $(DASHBOARD)
	@.ci/install-packages postgresql redis-server chromium $(NODE_PACKAGES)
	$(BIN)/python -m benchmarks --node $(or $(NODE),simulated) $(ARGS)

torture: .venv/installed-dev
	@.ci/install-packages postgresql redis-server
	$(BIN)/python -m pytest -s tests/torture/test_torture.py --torture-runs $(RUNS) --torture-seed $(SEED)

verdicts: .venv/installed-dev
	@.ci/install-packages $(REAL_PACKAGES)
	$(BIN)/python -m pytest -s --node real tests/torture/test_verdicts.py --verdict-runs 30

dashboard: $(DASHBOARD)

lint: .venv/installed-dev $(NODE_MODULES)
	@$(SIDE_BY_SIDE) $(CHECKS)

check-style:
	$(BIN)/ruff check
	$(BIN)/ruff format --check

check-types:
	$(BIN)/mypy

check-layers:
	$(BIN)/lint-imports --no-logo

check-migrations:
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && \
	PULLCORD_HOME=$$home DATABASE_URL= $(BIN)/python manage.py makemigrations --check --dry-run

check-frontend: $(NODE_MODULES)
	cd frontend && npm run --silent lint && npm run --silent typecheck && npm run --silent test

pins: .venv/installed-dev
	$(BIN)/uv pip compile $(PIN_OPTIONS) pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile $(PIN_OPTIONS) --group dev -c requirements.txt -o requirements-dev.txt
PIN_OPTIONS := --quiet --universal --python-version 3.11 --no-header --no-annotate

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	{ echo "pullcord needs Python 3.11 or later; name one with PYTHON=." >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/install-packages python3-venv
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --no-compile --requirement requirements.txt --editable .
	$(BIN)/python -m compileall -q pullcord pytest_pullcord workflows_app
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/python -m pip install --quiet --no-compile --requirement requirements-dev.txt
	@touch $@

$(NODE_MODULES): frontend/package.json frontend/package-lock.json
	@command -v npm >/dev/null || { echo "The dashboard needs Node.js 20 or later, with npm." >&2; exit 1; }
	cd frontend && npm ci --include=dev --no-audit --no-fund

$(DASHBOARD): $(NODE_MODULES) $(FRONTEND)
	cd frontend && npm run --silent build
