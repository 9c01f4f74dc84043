name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container:
      image: python:3.11-bookworm # Debian, because Ubuntu packages Chromium only as a snap
      options: --init # reaps the worker processes that tests kill
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Let asv read a checkout that another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
