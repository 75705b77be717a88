.PHONY: test demo lint generate

# Every test, the end-to-end ones included. The first run gets or builds the test bed's tools.
test:
	go run ./e2e/fetch
	go test -count=1 -timeout=60m ./...

# Deploy, drift and repair on a throwaway control plane.
demo:
	@go run ./e2e/demo

lint:
	go vet ./...
	cd tools/schemagen && go vet ./...
	linter=$$(go run ./e2e/fetch golangci-lint) && "$$linter" run ./... && cd tools/schemagen && "$$linter" run ./...

# Rewrite the embedded package schema and the catalogue of built-in kinds.
generate:
	cd tools/schemagen && go run .
