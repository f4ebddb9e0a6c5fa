---
name: test
"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * 0"
permissions:
  contents: read
jobs:
  test:
    # The lab makes namespaces and mounts, so it runs as root on a machine that is thrown away.
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.9\n3.13\n3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get install -y debian-archive-keyring
      - run: sudo env "PATH=$PATH" make test dist
      - run: sudo env "PATH=$PATH" make test-slow NEWEST_PYTHON=python3.13
        if: github.event_name == 'schedule'
