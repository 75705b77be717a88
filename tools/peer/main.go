// Command peer is the official provider, built as a black box to run beside ours.
package main

import (
	"log"
	"os"

	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
)

func main() {
	// The schema is in the provider's module, from where it cannot be embedded.
	schema, err := os.ReadFile(os.Getenv("PEER_SCHEMA"))
	if err != nil {
		log.Fatal(err)
	}
	provider.Serve("kubernetes", "4.25.0", schema, nil)
}
