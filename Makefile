# Shortcuts around CMake. BUILD names the build folder.
BUILD ?= build
JOBS ?= $(shell nproc)
TEST_JOBS ?= 3
PORTABLE ?= $(if $(shell command -v micromamba),yes,no)
STEPS ?= tarball deb rpm clone test
PREFIX ?= $(HOME)/.local
MAKEFLAGS += --no-print-directory
export PATH := $(abspath $(BUILD))/tools/bin:$(PATH)
export SONDE_BUILD := $(abspath $(BUILD))

.PHONY: all demo test torture fuzz check bench portable dist packages deb rpm fresh-root install format clean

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

# The tarball and the rpms bring their libraries, so they can be built for an older glibc than ours.
BUNDLED := $(if $(filter yes,$(PORTABLE)),portable,all)
BUNDLED_BUILD := $(if $(filter yes,$(PORTABLE)),$(BUILD)/portable,$(BUILD))

portable:
	@scripts/setup build
	packaging/configure_portable $(BUILD)/portable $(CMAKE_FLAGS)
	cmake --build $(BUILD)/portable -j $(JOBS)

dist: $(BUNDLED)
	@scripts/setup dist
	scripts/dist $(BUNDLED_BUILD) dist

packages: deb rpm

deb: all
	@scripts/setup deb
	packaging/deb/make_debs $(BUILD) dist

rpm: $(BUNDLED)
	@scripts/setup dist rpm
	packaging/rpm/make_rpms $(BUNDLED_BUILD) dist

fresh-root: $(if $(filter tarball,$(STEPS)),dist) $(filter deb rpm,$(STEPS))
	@scripts/setup fresh-root
	packaging/fresh_root $(or $(ROOT),$(BUILD)/fresh-root) dist $(STEPS)

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

format:
	scripts/check $(BUILD) --fix

clean:
	rm -rf $(BUILD) dist
