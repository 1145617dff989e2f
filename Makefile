# For a Linux machine with no ROS. It needs Python 3.10 or later with venv, g++ and cmake.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := .venv/bin
SITE = $$($(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")

.PHONY: setup demo test lint

setup: .venv/.messages .venv/.models

demo: setup
	$(BIN)/python examples/demo.py

test: setup lint
	$(BIN)/python -m pytest

lint: .venv/.packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.packages: requirements.txt requirements-dev.txt pyproject.toml setup.py
	$(PYTHON) -m venv .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/pip install --no-compile -r requirements-dev.txt -e ".[train,export,quantize,mcp,openai]"
	touch $@

# The generated modules go into the environment, and sesame_ros/__init__.py joins them to the sources.
.venv/.messages: .venv/.packages CMakeLists.txt package.xml $(wildcard msg/* srv/* action/*)
	export PATH="$(VENV)/bin:$$PATH" AMENT_PREFIX_PATH="$(VENV)" CMAKE_PREFIX_PATH="$(VENV)" && \
	cmake -S . -B .venv/build -Wno-dev -DMESSAGES_ONLY=ON -DBUILD_TESTING=OFF \
		-DCMAKE_INSTALL_PREFIX="$(VENV)" -DPython3_EXECUTABLE="$(VENV)/bin/python" && \
	cmake --build .venv/build --parallel $$(nproc) --target install > .venv/build/log.txt
	rm "$(SITE)/sesame_ros/__init__.py"
	echo "$(CURDIR)" > "$(SITE)/sesame_ros_sources.pth"
	touch $@

.venv/.models: .venv/.packages
	$(BIN)/sesame doctor --download
	touch $@
