name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
  packages: write
env:
  GH_TOKEN: ${{ github.token }}
jobs:
  test:
    uses: ./.github/workflows/ci.yaml
  soak:
    uses: ./.github/workflows/nightly.yaml
  image:
    needs: [test, soak]
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version, and that it has a changelog and recorded resources
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "version = \"$version\"" Cargo.toml
          grep -Fx "version: $version" charts/keycloak-operator/Chart.yaml
          grep -Fx "appVersion: $version" charts/keycloak-operator/Chart.yaml
          grep -Fx "## $version" CHANGELOG.md
          test -f "tests/data/stored/$version.json"
      - run: docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - run: docker build --push -t "ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-${{ matrix.arch }}" .
  release:
    needs: image
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: azure/setup-helm@v4
      - run: docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - name: Publish the multi-arch image, the chart and the manifests
        run: |
          repository=ghcr.io/${GITHUB_REPOSITORY,,} version=${GITHUB_REF_NAME#v}
          docker buildx imagetools create -t "$repository:$version" "$repository:$version"-{amd64,arm64}
          tests/scripts/dist dist "$repository"
          helm push "dist/keycloak-operator-$version.tgz" "oci://${repository%/*}/charts"
          awk -v heading="## $version" '/^## / { is_inside = $0 == heading; next } is_inside' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" --notes-file notes.md dist/*
