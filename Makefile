# For a Linux machine with no ROS. It needs Python 3.10 or later with venv, g++ and cmake.
PYTHON ?= python3
WORKERS ?= 2
VENV := $(CURDIR)/.venv
BIN := .venv/bin
SITE = $$($(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")
# A step's output goes to a file, whose end is shown if the step fails.
QUIETLY = > $@.log 2>&1 || { tail -n 40 $@.log; echo "All of it is in $@.log"; exit 1; }
# One thread each: the workers fill the cores, and tiny models gain nothing from more.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n $(WORKERS) --dist loadgroup
QUICK_TESTS := $(wildcard $(addprefix tests/,language reasoning conversation vision messages data runtime models/lmm \
	models/sam evaluation/test_chat.py evaluation/test_metrics.py evaluation/test_survey.py \
	engines/test_presets.py training/test_recipes.py package/test_install.py))
MODEL_LISTS := $(wildcard sesame_ros/presets/*) sesame_ros/runtime/revisions.py

.PHONY: setup demo sim test quick lint

setup: .venv/.messages $(patsubst tests/%,.venv/.%,$(wildcard tests/*_msgs)) .venv/.models

demo: .venv/.messages .venv/.tf2_msgs .venv/.small
	@echo "Starting the node"
	@$(BIN)/python examples/demo.py

sim: .venv/.messages .venv/.tf2_msgs .venv/.small
	@$(BIN)/python -c "import ctypes.util as c, sys; sys.exit(0 if c.find_library('OSMesa') else \
		'The simulator draws with OSMesa: sudo apt-get install libosmesa6')"
	@echo "Starting the node and the simulator"
	@$(BIN)/python examples/sim.py

test: setup lint
	$(PYTEST)

quick: setup
	$(BIN)/ruff check .
	$(PYTEST) -q -m "not slow" $(QUICK_TESTS)

lint: .venv/.packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=.:training $(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# Bytecode is compiled on all cores, which pip does not do. Without it, where Python may not write
# any, each start takes several times as long. Some packages hold files that do not compile.
.venv/.packages: requirements.txt requirements-dev.txt pyproject.toml setup.py
	@echo "Installing PyTorch, ROS 2 and the other packages into .venv: several GB, and some minutes"
	@$(PYTHON) -m venv .venv
	@touch .venv/COLCON_IGNORE
	@$(BIN)/pip install "pip>=23" $(QUIETLY)
	@$(BIN)/pip install --no-compile -r requirements-dev.txt \
		-e ".[train,labels,quantize,mcp,openai,sim]" $(QUIETLY)
	@$(BIN)/python -m compileall -qq -j 0 -x '/tests/' "$(SITE)" >> $@.log 2>&1 || true
	@touch $@

# The generated modules go into the environment, and sesame_ros/__init__.py joins them to the sources.
.venv/.messages: .venv/.packages CMakeLists.txt package.xml $(wildcard msg/* srv/* action/*)
	@echo "Building the ROS messages"
	@export PATH="$(VENV)/bin:$$PATH" AMENT_PREFIX_PATH="$(VENV)" CMAKE_PREFIX_PATH="$(VENV)" && { \
	cmake -S . -B .venv/build -Wno-dev -DMESSAGES_ONLY=ON -DBUILD_TESTING=OFF \
		-DCMAKE_INSTALL_PREFIX="$(VENV)" -DPython3_EXECUTABLE="$(VENV)/bin/python" && \
	cmake --build .venv/build --parallel $$(nproc) --target install; } $(QUIETLY)
	@rm "$(SITE)/sesame_ros/__init__.py"
	@echo "$(CURDIR)" > "$(SITE)/sesame_ros_sources.pth"
	@touch $@

# PyPI has no wheels of these messages.
.venv/.%_msgs: .venv/.packages
	@echo "Building $*_msgs"
	@export PATH="$(VENV)/bin:$$PATH" AMENT_PREFIX_PATH="$(VENV)" CMAKE_PREFIX_PATH="$(VENV)" && { \
	cmake -S tests/$*_msgs -B .venv/build-$* -Wno-dev -DBUILD_TESTING=OFF \
		-DCMAKE_INSTALL_PREFIX="$(VENV)" -DPython3_EXECUTABLE="$(VENV)/bin/python" && \
	cmake --build .venv/build-$* --parallel $$(nproc) --target install; } $(QUIETLY)
	@touch $@

# A second try carries on from where a dropped connection left the first.
.venv/.small: .venv/.packages $(MODEL_LISTS)
	@echo "Fetching the model"
	@$(BIN)/sesame doctor --download --model small || $(BIN)/sesame doctor --download --model small
	@touch $@

.venv/.models: .venv/.packages $(MODEL_LISTS)
	@echo "Fetching the models"
	@$(BIN)/sesame doctor --download --all || $(BIN)/sesame doctor --download --all
	@touch $@
