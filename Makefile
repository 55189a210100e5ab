# A front for CMake. Everything that it makes goes under build/.
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
CUDA ?= 0
PYTHON = $(CURDIR)/build/venv/bin/python
OCNN_PYTHON = $(CURDIR)/build/ocnn/bin/python
PACKAGE_FLAGS = -DSPARSIGHT_PYTHON_PACKAGE=ON -DPython_EXECUTABLE=$(PYTHON)
TEST_FLAGS = $(PACKAGE_FLAGS) -DSPARSIGHT_TESTS=ON -DSPARSIGHT_PYTHON=$(PYTHON) -DSPARSIGHT_OCNN_PYTHON=$(OCNN_PYTHON)
C_FILES = $(shell find include src cli python tests examples bench -name '*.[ch]' -o -name '*.cu')

# $(call build,FOLDER,FLAGS) and $(call check,FOLDER).
build = cmake -S . -B $(1) --log-level=WARNING -DSPARSIGHT_CUDA=$(CUDA) $(2) $(CMAKE_FLAGS) && cmake --build $(1) -j $(JOBS)
check = cd $(1) && ctest --output-on-failure -j $(JOBS)
MAKEFLAGS += --no-print-directory

.PHONY: all wheel demo test test-arm test-threads fuzz lint format bench bench-tools bench-detect bench-models bench-octree bench-operators bench-read bench-wide clean

all:
	@scripts/packages.sh build
	@scripts/laszip.sh
	$(call build,build)

demo: all
	@build/sparsight simulate --out build/demo/simulated.pcd
	@build/sparsight detect --score 0.5 --plot build/demo/simulated.png build/demo/simulated.pcd
	@echo "The scan is simulated. Its picture is build/demo/simulated.png"

test:
	@scripts/packages.sh build test
	@scripts/venv.sh tests/requirements.txt
	@scripts/laszip.sh
	@scripts/ocnn.sh
	$(call build,build,$(TEST_FLAGS))
	$(call check,build)
	$(call build,build/sanitize,$(TEST_FLAGS) -DSPARSIGHT_SANITIZE=ON)
	$(call check,build/sanitize)

# A wheel that needs none of the C libraries installed.
wheel:
	@scripts/packages.sh build wheel
	@scripts/venv.sh python/requirements.txt
	rm -rf build/wheel
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(PYTHON) -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir build/wheel/plain .
	PATH="$(dir $(PYTHON)):$$PATH" $(PYTHON) -m auditwheel repair --wheel-dir build/wheel build/wheel/plain/*.whl

# On a core without optional extensions, and then on one with all.
test-arm:
	@scripts/packages.sh build arm
	@scripts/arm-libraries.sh build/arm64-libraries
	$(call build,build/arm64,-DSPARSIGHT_TESTS=ON -DSPARSIGHT_RUNTIME_ONLY=ON -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake)
	export QEMU_CPU=cortex-a72 && $(call check,build/arm64)
	export QEMU_CPU=max && $(call check,build/arm64) -R 'kernels|precisions'

test-threads:
	@scripts/packages.sh build test
	$(call build,build/threads,-DSPARSIGHT_TESTS=ON -DSPARSIGHT_RUNTIME_ONLY=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -g1 -fsanitize=thread")
	$(call check,build/threads) -R 'parallel|detect|octree|search|operators'

# Takes its seeds from the tests, so `make test` comes first. FUZZ="--seconds 30 --parsers onnx" shortens it.
fuzz:
	@scripts/packages.sh compilers lint
	cmake -S . -B build/fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang -DSPARSIGHT_SANITIZE=ON -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link
	cmake --build build/fuzz -j $(JOBS) --target fuzz
	$(PYTHON) tests/fuzz/run.py build/fuzz build/tests/written $(FUZZ)

lint:
	@scripts/packages.sh build test lint
	@scripts/venv.sh tests/requirements.txt
	clang-format --dry-run --Werror $(C_FILES) cli/plot/viewer.js
	cmake -S . -B build --log-level=WARNING $(TEST_FLAGS) $(CMAKE_FLAGS)
	@printf '%s\n' $(filter %.c %.cu,$(C_FILES)) | xargs -P $(JOBS) -n 1 clang-tidy -p build --quiet --extra-arg=-fno-caret-diagnostics
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

format:
	clang-format -i $(C_FILES) cli/plot/viewer.js
	$(PYTHON) -m ruff format .

bench-%: export PYTHONPATH = $(CURDIR)/build/python

# One after the other, even under -j: two benchmarks would disturb each other.
bench:
	$(MAKE) bench-detect
	$(MAKE) bench-models
	$(MAKE) bench-octree
	$(MAKE) bench-operators
	$(MAKE) bench-read
	$(MAKE) bench-wide

bench-tools: all
	@scripts/packages.sh bench
	@scripts/venv.sh bench/requirements.txt
	$(call build,build,$(PACKAGE_FLAGS))

bench-detect: bench-tools
	$(PYTHON) bench/detect.py $(BENCH)

bench-models: bench-tools
	$(PYTHON) bench/models.py $(BENCH)

bench-octree: bench-tools
	@scripts/ocnn.sh
	$(OCNN_PYTHON) bench/octree.py $(BENCH)

bench-operators: bench-tools
	$(PYTHON) bench/operators.py $(BENCH)

bench-read: bench-tools
	cmake --build build --target bench_read
	$(PYTHON) bench/read.py

bench-wide: bench-tools
	cmake --build build --target bench_read
	$(PYTHON) bench/wide.py $(BENCH)

clean:
	rm -rf build
