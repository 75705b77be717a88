// Command peer is the official provider, built as a black box to run beside ours.
package main

import (
	"log"
	"os"
	"syscall"

	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
)

func main() {
	schema, err := mapFile(os.Getenv("PEER_SCHEMA"))
	if err != nil {
		log.Fatal(err)
	}
	provider.Serve("kubernetes", "4.25.0", schema, nil)
}

// mapFile stands in for embedding, which cannot reach into the provider's module. Like an embedded
// file, a mapped one takes no memory until it is read.
func mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE)
}
