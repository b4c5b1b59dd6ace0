# MLflow reuses an environment for as long as this file's text is the same. The release in the name
# gives each release its own, with the libraries that it needs.
name: flexemble-0.2.0
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - -e .
