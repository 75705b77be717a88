.PHONY: test demo lint generate compat soak bench dist

# Every test, the end-to-end ones included. The first run gets or builds the test bed's tools.
test:
	go run ./e2e/fetch
	go test -count=1 -timeout=60m ./...

# Deploy, drift and repair on a throwaway control plane.
demo:
	@go run ./e2e/demo

# The linter's cache records absolute paths, so results from another checkout would be misread.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/lint
lint:
	go vet -tags=compat,soak ./...
	cd tools/schemagen && go vet ./...
	linter=$$(go run ./e2e/fetch golangci-lint) && "$$linter" run ./... && cd tools/schemagen && "$$linter" run ./...

# Rewrite the embedded package schema and the catalogue of built-in kinds.
generate:
	cd tools/schemagen && go run .

# The round trip with the official provider. ARGS=-record rewrites the fixtures of its state.
compat:
	go run ./e2e/fetch
	go run ./e2e/fetch peer
	go test -count=1 -timeout=60m -v -tags=compat -run='^TestCompat' ./e2e $(ARGS)

# Long random histories, and interrupted runs.
soak:
	go run ./e2e/fetch
	go test -count=1 -timeout=180m -v -tags=soak -run='^TestSoak' ./e2e $(ARGS)

# Plumbline, the official provider and the engine alone, side by side. ARGS=-help lists the options.
bench:
	@go run ./bench $(ARGS)

dist:
	rm -rf dist
	CGO_ENABLED=0 GOFLAGS=-trimpath tools/dist.sh dist linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
