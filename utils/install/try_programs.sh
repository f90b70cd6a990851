# shellcheck shell=sh
# For utils/check-packages: the programs on PATH compile and run demo.onnx.
set -e
for program in gopt gopt-run gopt-engine; do command -v $program; done
gopt --version
gopt demo.onnx -verify
gopt-engine verify demo.gopt
gopt-run demo.gopt
gopt demo.onnx -target=aarch64 -o aarch64.gopt
gopt demo.onnx -target=sm_80 -o sm_80.gopt
