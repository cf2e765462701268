# conda env create -f environment.yml, from the top of a clone. It brings Pango too, on any system.
name: reportgen
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - charset-normalizer
  - jinja2
  - markdown-it-py
  - matplotlib-base
  - mdit-py-plugins
  - msgspec
  - numpy
  - pillow
  - pint
  - pyarrow
  - pylatexenc
  - pypdfium2
  - python-calamine
  - python-docx
  - pyyaml
  - scipy
  - threadpoolctl
  - weasyprint>=68
  - pip
  - pip:
      - .
