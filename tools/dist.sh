#!/usr/bin/env bash
# Builds the archives of the plugin, each with the plumbline command, and their checksums. Usage: tools/dist.sh FOLDER OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."
out=$1 plugin=pulumi-resource-kubernetes
shift

version=$(go run ./cmd/$plugin --version)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"
for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/}
	archive=$plugin-v${version%%+*}-$os-$arch.tar.gz
	echo "building $archive"
	GOOS=$os GOARCH=$arch go build -ldflags='-s -w' -o "$work/$platform/" ./cmd/...
	cp LICENSE "$work/$platform"
	(cd "$work/$platform" && tar -czf - -- *) >"$out/$archive"
done

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
cd "$out"
"${sum[@]}" -- *.tar.gz >checksums.txt
