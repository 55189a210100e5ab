#!/bin/sh
# On a machine with a GPU: builds the CUDA back end, compares it with the CPU, runs it under compute-sanitizer, and races
# it against PyTorch. It fetches nothing. $PYTHON needs PyTorch with CUDA, NumPy, safetensors and, for UNet, ocnn.
# Its arguments go to CMake.
set -eu
cd "$(dirname "$0")/.."
python=$(command -v "${PYTHON:-python3}")
build=$PWD/build/gpu

nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
cmake -S . -B "$build" --log-level=WARNING -DSPARSIGHT_CUDA=ON -DSPARSIGHT_PYTHON_PACKAGE=ON -DPython_EXECUTABLE="$python" "$@"
cmake --build "$build" -j "$(nproc)"

# The sanitizers are slow on the host, so they run side by side.
checks=
for precision in fp32 bf16; do
    "$build/sparsight" selftest --device cuda --precision $precision --runs 100
    for tool in memcheck racecheck synccheck; do
        compute-sanitizer --tool $tool --error-exitcode 1 "$build/sparsight" selftest --device cuda \
            --precision $precision --runs 1 --beams 2 >"$build/$tool-$precision.log" 2>&1 &
        checks="$checks $!"
    done
done
failed=0
for check in $checks; do
    wait "$check" || failed=1
done
grep -H -e SUMMARY -e FAILED "$build"/*check-*.log
[ $failed = 0 ]
SPARSIGHT_BUILD=$build PYTHONPATH=$build/python${PYTHONPATH:+:$PYTHONPATH} "$python" bench/cuda.py
