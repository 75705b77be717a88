// Package schema serves the Pulumi package schema, which tools/schemagen makes from Kubernetes' OpenAPI.
package schema

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"fmt"
	"io"
)

// Written by `make generate`.
//
//go:embed schema.json.gz
var compressed []byte

// Package unpacks the schema and gives it a version.
func Package(version string) (string, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return "", fmt.Errorf("unpacking the schema: %w", err)
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		return "", fmt.Errorf("unpacking the schema: %w", err)
	}
	return fmt.Sprintf(`{"version":%q,%s`, version, text[1:]), nil
}
