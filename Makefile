# Short names for the CMake build.
BUILD ?= build
JOBS ?= $(shell nproc)
GUIDED = address,undefined,fuzzer-no-link
MAKEFLAGS += --no-print-directory

# $(call build,OPTION...)
build = cmake -S . -B $(BUILD) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF $(1) >/dev/null && \
	cmake --build $(BUILD) -j $(JOBS)

.PHONY: all demo test test-all slow-oracles bench fuzz package clean
all:
	@scripts/install-packages build
	@$(call build,-DBUILD_TESTING=OFF)

# The C compiler has no frame pointers. Here it compiles the unwinder.
demo: all
	$(BUILD)/bin/framewright record -o $(BUILD)/demo.html -- \
		gcc -O2 -g -D_GNU_SOURCE -Iinclude -Isrc -r -o /dev/null src/tables/*.c src/unwind/*.c

# The tests labelled "slow" are left to test-all.
test: SELECTION = -LE slow
test-all: slow-oracles
test test-all:
	@scripts/install-packages build test
	@scripts/install-firefox-reader $(BUILD)/firefox-reader
	@$(call build,-DBUILD_TESTING=ON)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error $(SELECTION)

slow-oracles:
	@scripts/install-packages test-all
	@scripts/install-libgccs $(BUILD)/libgccs

bench:
	@scripts/install-packages build bench
	@$(call build,-DBUILD_TESTING=OFF -DFRAMEWRIGHT_BENCH=ON) >&2
	@echo '| work | Framewright | peer | ratio | target |'
	@echo '|---|---|---|---|---|'
	@set -e; for script in bench/*/run.py; do python3 $$script $(BUILD); done

# A Debian package and a source archive.
package: all
	@scripts/install-packages package
	cd $(BUILD) && cpack && cpack --config CPackSourceConfig.cmake

# Each parser, guided by coverage, under the sanitizers. See fuzz/fuzz_test.py.
fuzz: BUILD := $(BUILD)/guided
fuzz:
	@scripts/install-packages build test
	@$(call build,-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
		-DFRAMEWRIGHT_SANITIZE=$(GUIDED))
	ctest --test-dir $(BUILD) -R fuzz/ --output-on-failure

clean:
	rm -rf $(BUILD)
