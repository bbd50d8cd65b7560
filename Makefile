# Each target sets up its own virtual environment on first use, and needs no ROS install.
# The ROS wheels have no build for a Python newer than that of .python-version.
PYTHON ?= $(or $(shell command -v python$(file < .python-version)),python3)
VENV ?= .venv
BIN := $(VENV)/bin
# A sourced ROS install would put its own rclpy before the environment's.
unexport PYTHONPATH

.PHONY: demo test lint bench setup

demo: setup
	$(BIN)/python -m mdl_segmentation demo $(ARGS)

test: setup
	$(BIN)/python -m pytest $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

setup: $(VENV)/installed

$(VENV)/installed: setup.py package.xml mdl_segmentation/requirements.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	PYTHONWARNINGS='ignore:Editable installation' \
		$(BIN)/python -m pip install --quiet --editable '.[ros,bag,dask,dev]'
	touch $@
