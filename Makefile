# Shortcuts around CMake. BUILD names the build folder.
BUILD ?= build
JOBS ?= $(shell nproc)
TEST_JOBS ?= 3
PREFIX ?= $(HOME)/.local
MAKEFLAGS += --no-print-directory
export PATH := $(abspath $(BUILD))/tools/bin:$(PATH)
export SONDE_BUILD := $(abspath $(BUILD))

.PHONY: all demo test torture fuzz check bench dist install format clean

all:
	@scripts/setup build
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

demo: all
	$(BUILD)/bin/sonde run -- $(BUILD)/examples/heat

test:
	@scripts/setup build test
	@$(MAKE) all CMAKE_FLAGS="-DSONDE_TESTS=ON $(CMAKE_FLAGS)"
	cd $(BUILD) && ctest -j $(JOBS) --output-on-failure
	scripts/pytest tests/e2e tests/torture -n $(TEST_JOBS) $(PYTEST_FLAGS)

torture: all
	@scripts/setup test torture
	SONDE_TORTURE=full scripts/pytest tests/torture $(PYTEST_FLAGS)

fuzz:
	@scripts/setup build fuzz
	scripts/fuzz $(BUILD) $(FUZZ_FLAGS)

check:
	@scripts/setup build check
	scripts/check $(BUILD)

bench: all
	@scripts/setup bench
	python3 bench/run.py $(BENCH_FLAGS)

dist: all
	@scripts/setup dist
	scripts/dist $(BUILD) dist

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

format:
	scripts/check $(BUILD) --fix

clean:
	rm -rf $(BUILD) dist
