// Command peer is the official provider, built as a black box to run beside ours.
package main

import (
	"log"
	"os"

	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
)

// schemaFile is set by the linker to the schema in the provider's module.
var schemaFile string

func main() {
	schema, err := os.ReadFile(schemaFile)
	if err != nil {
		log.Fatal(err)
	}
	provider.Serve("kubernetes", "4.25.0", schema, nil)
}
