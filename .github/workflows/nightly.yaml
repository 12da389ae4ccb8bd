name: Nightly
on:
  schedule: [{cron: "17 1 * * *"}]
  workflow_dispatch:
  workflow_call:
permissions:
  contents: read
jobs:
  parts:
    runs-on: ubuntu-24.04
    outputs:
      list: ${{ steps.list.outputs.list }}
    steps:
      - uses: actions/checkout@v5
      - id: list
        run: echo "list=$(tests/scripts/soak --list)" >>"$GITHUB_OUTPUT"
  soak:
    needs: parts
    strategy:
      fail-fast: false
      matrix:
        part: ${{ fromJSON(needs.parts.outputs.list) }}
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      options: --privileged
    timeout-minutes: 90
    steps:
      # The part `releases` builds earlier commits.
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - run: git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
      - run: make soak PARTS=${{ matrix.part }}
