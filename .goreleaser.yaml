# tools/release/run fills .release/ and then calls GoReleaser.
version: 2
project_name: abreast

snapshot:
  version_template: "{{ .Env.ABREAST_VERSION }}"

builds:
  - main: ./cmd/abreast
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X abreast/internal/cli.release={{ .Version }}"]
    hooks:
      pre: .release/notices -os {{ .Os }} -arch {{ .Arch }} -o .release/notices-{{ .Os }}-{{ .Arch }}/THIRD-PARTY-NOTICES ./cmd/abreast

archives:
  - name_template: "abreast_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - action.yml
      - docs
      - examples
      - studies/*/README.md
      - {src: ".release/completions/*", dst: completions}
      - {src: ".release/notices-{{ .Os }}-{{ .Arch }}/THIRD-PARTY-NOTICES", strip_parent: true}

checksum:
  name_template: checksums.txt

release:
  disable: true
