// Command fetch gets the test bed's tools ahead of `go test`, which would hide the progress.
// Given a tool's name, it gets only that and prints its path.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

func main() {
	if err := fetch(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func fetch(ctx context.Context, names []string) error {
	box, err := testbed.NewToolbox(os.Stderr)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		programs, err := box.Get(ctx, names[0])
		fmt.Println(programs[names[0]])
		return err
	}
	if _, err := box.Get(ctx, testbed.Basics...); err != nil {
		return err
	}
	_, err = box.NodeModules(ctx)
	return err
}
