# Short names for the CMake build.
BUILD ?= build
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

# $(call build,OPTION...)
build = cmake -S . -B $(BUILD) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF $(1) >/dev/null && \
	cmake --build $(BUILD) -j $(JOBS)

.PHONY: all demo test bench clean
all:
	@scripts/install-packages build
	@$(call build,-DBUILD_TESTING=OFF)

# The C compiler has no frame pointers. Here it compiles the unwinder.
demo: all
	$(BUILD)/bin/framewright record -o $(BUILD)/demo.html -- \
		gcc -O2 -g -D_GNU_SOURCE -Iinclude -Isrc -r -o /dev/null src/tables/*.c src/unwind/*.c

test:
	@scripts/install-packages build test
	@scripts/install-firefox-reader $(BUILD)/firefox-reader
	@$(call build,-DBUILD_TESTING=ON)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error

bench:
	@scripts/install-packages build bench
	@$(call build,-DBUILD_TESTING=OFF -DFRAMEWRIGHT_BENCH=ON) >&2
	@echo '| work | Framewright | peer | ratio | target |'
	@echo '|---|---|---|---|---|'
	@set -e; for script in bench/*/run.py; do python3 $$script $(BUILD); done

clean:
	rm -rf $(BUILD)
