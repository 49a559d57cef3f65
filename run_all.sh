#!/usr/bin/env bash
# Sets up .venv from the pinned versions if need be, then does the job. See ./run_all.sh --help.
# With no arguments it runs every notebook on the built-in world: no download but packages, no key, no GPU.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
venv=${FACTLAB_ENV:-$root/.venv}  # conda users set FACTLAB_ENV="$CONDA_PREFIX", and nothing is installed

pins=$(cat "$root/constraints.txt" "$root/pyproject.toml" | cksum)$root
if [[ -z ${FACTLAB_ENV:-} && $(cat "$venv/.pins" 2>/dev/null) != "$pins" ]]; then
    python=${PYTHON:-$(command -v python3.11 || echo python3)}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Set PYTHON to Python 3.11 or later.")'
    echo "Installing the pinned packages in $venv"
    [[ -x $venv/bin/pip ]] || "$python" -m venv "$venv"
    "$venv/bin/python" -m pip install -q -c "$root/constraints.txt" uv
    (cd "$root" && UV_FIND_LINKS=${UV_FIND_LINKS:-${PIP_FIND_LINKS:-}} \
        "$venv/bin/uv" pip install -q --compile-bytecode --python "$venv/bin/python" -c constraints.txt -e '.[dev]')
    echo "$pins" >"$venv/.pins"
fi
export PATH=$venv/bin:$PATH JUPYTER_PREFER_ENV_PATH=1

case ${1:-} in
test)
    shift && cd "$root"
    [[ ${1:-} == --gpu ]] && shift && exec pytest -m gpu -rs --durations 5 tests/gpu "$@"
    [[ ${1:-} == --slow ]] && shift && set -- -m 'not gpu' "$@"
    ruff check . && ruff format --check -q . && mypy && lint-imports && OMP_NUM_THREADS=1 exec pytest -n 2 --dist loadfile "$@"
    ;;
bench) shift && exec python "$root/tests/benchmarks/main.py" "$@" ;;
lab)
    shift
    exec jupyter lab --notebook-dir "$root" --LabApp.default_url=/lab/tree/notebooks/00_start.ipynb \
        --LabApp.app_settings_dir="$root/.jupyterlab" "$@"
    ;;
*) exec factlab "$@" ;;
esac
