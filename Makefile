# make demo    install, train on a generated task, serve it and query it
# make demo-calls    install, and train a TFLite file that turns sentences into function calls
# make test    install, then lint, types and tests (ARGS=... goes to pytest)

VENV ?= .venv
BIN := $(VENV)/bin
UV_VERSION := 0.13.15
OLD_RUNTIME := .venv-tf220
RUNTIMES := $(OLD_RUNTIME) .venv-litert-newest .venv-litert-oldest
LITERT_newest := ai-edge-litert==2.4.1
LITERT_oldest := ai-edge-litert==1.4.0

# The first interpreter of a supported version; else python3, for the check to refuse.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c '$(SUPPORTED)' 2>/dev/null && echo $$p && exit; done; echo python3)

# uv is many times faster, and pip knows the machine's index and proxy settings.
install_into = $(BIN)/uv pip install -q --python $(1)/bin/python $(2) \
	|| $(BIN)/python -m pip --python $(1)/bin/python install $(2)

# Without cached bytecode, every import of TensorFlow and Beam takes several times as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-calls test lint install pins wheels

demo: install
	@$(BIN)/python examples/demo.py

demo-calls: install
	@$(BIN)/python examples/calls_demo.py

test: install
	$(MAKE) -j 3 lint $(if $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),$(RUNTIMES:=/.installed)) \
		$(if $(shell command -v npm),.litert-js/.installed)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

install: $(VENV)/.installed

$(VENV)/.installed: requirements.txt pyproject.toml
	@command -v $(PYTHON) >/dev/null \
		|| { echo "$(PYTHON) was not found. Install Python 3.11, 3.12 or 3.13." >&2; exit 1; }
	@$(PYTHON) scripts/check_system.py
	@echo "Installing into $(VENV) (about 3 GB)"
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install -q --disable-pip-version-check uv==$(UV_VERSION)
	@$(call install_into,$(VENV),-r requirements.txt)
	@$(call install_into,$(VENV),--no-deps --no-build-isolation -e .)
	@touch $@

# The runtime of the newest TensorFlow Serving, on which the tests run an export.
$(OLD_RUNTIME)/.installed: | install
	test -x $(OLD_RUNTIME)/bin/python || $(BIN)/python -m venv --without-pip $(OLD_RUNTIME)
	$(call install_into,$(OLD_RUNTIME),tensorflow-cpu==2.20.0)
	$(call install_into,$(OLD_RUNTIME),--no-deps tensorflow-text==2.20.1)
	@touch $@

# LiteRT with no TensorFlow, on which the tests run a TFLite file.
.venv-litert-%/.installed: | install
	test -x $(@D)/bin/python || $(BIN)/python -m venv --without-pip $(@D)
	$(call install_into,$(@D),$(LITERT_$*))
	@touch $@

# LiteRT.js, on which the tests run a bundle's page.
.litert-js/.installed:
	npm install --silent --prefix $(@D) @litertjs/core@2.5.3
	@touch $@

# Writes requirements.txt again after a change to pyproject.toml, and keeps the pins that still fit.
pins:
	$(BIN)/uv pip compile -q pyproject.toml --extra dask --extra s3 --extra teacher \
		--group dev --universal --python-version 3.11 --no-annotate --custom-compile-command "make pins" -o requirements.txt

# Checks that every pin has a wheel for each supported system. The exceptions are pure Python.
wheels:
	@for system in x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin; do \
		for python in 3.11 3.12 3.13; do echo $$system $$python; \
			MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile -q requirements.txt --no-deps \
				--python-platform $$system --python-version $$python \
				--only-binary :all: --no-binary rouge-score >/dev/null || exit 1; \
		done; \
	done
