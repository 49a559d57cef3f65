# conda env create -f environment.yml && conda activate factlab && export FACTLAB_ENV="$CONDA_PREFIX"
# Only Python comes from conda-forge, whose TRL is too old. The versions of the rest are in constraints.txt.
name: factlab
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - -c constraints.txt
      - -e .[dev]
