// Command bench runs Plumbline, the official provider and a provider that does nothing through the same
// steps, in turns, and prints the medians as Markdown. It reads /proc, so it needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

type options struct {
	rounds   int
	parts    []string
	alone    bool
	profiles string
}

// part is a set of measurements that can be run by itself.
type part struct {
	name string
	run  func(*bench) ([]table, error)
}

const relayDelay = 50 * time.Millisecond

var parts = []part{
	{"loopback", func(b *bench) ([]table, error) { return b.lifecycle(0) }},
	{"relay", func(b *bench) ([]table, error) { return b.lifecycle(relayDelay) }},
	{"crowds", (*bench).crowds},
	{"growth", (*bench).growth},
}

func main() {
	log.SetFlags(log.Ltime)
	o, err := parseOptions()
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, o)
		stop()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parseOptions() (o options, err error) {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	flag.IntVar(&o.rounds, "rounds", 3, "how many times to take each step")
	flag.BoolVar(&o.alone, "alone", false, "leave out the official provider and the engine alone")
	flag.StringVar(&o.profiles, "profiles", "", "a `folder` for profiles of the plugin and the engine in each of Plumbline's steps; they slow it")
	chosen := flag.String("parts", strings.Join(names, ","), "the parts to run")
	flag.Parse()
	o.parts = strings.Split(*chosen, ",")
	for _, name := range o.parts {
		if !slices.Contains(names, name) {
			return o, fmt.Errorf("-parts: there is no part %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	switch {
	case o.rounds < 1:
		return o, errors.New("-rounds must be at least 1")
	case runtime.GOOS != "linux":
		return o, errors.New("the benchmark reads the plugins' memory from /proc, so it needs Linux")
	}
	return o, nil
}

// bench is one run of the benchmark.
type bench struct {
	options
	ctx         context.Context
	box         *testbed.Toolbox
	bed         *testbed.Bed
	nodeModules string
	contenders  []contender // Plumbline is first
	stacks      int
}

func run(ctx context.Context, o options) (err error) {
	b := &bench{options: o, ctx: ctx}
	if b.box, err = testbed.NewToolbox(os.Stderr); err != nil {
		return err
	}
	if b.nodeModules, err = b.box.NodeModules(ctx); err != nil {
		return err
	}
	if b.bed, err = testbed.Start(ctx, b.box); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.bed.Close()) }()
	if err := b.enlist(); err != nil {
		return err
	}

	fmt.Printf("Medians of %d runs or more, on %d cores.\n", o.rounds, runtime.NumCPU())
	for _, p := range parts {
		if !slices.Contains(o.parts, p.name) {
			continue
		}
		tables, err := p.run(b)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		for _, t := range tables {
			fmt.Print("\n", t)
		}
	}
	return nil
}

// inTurn returns the items in the order for a round, so that none is always first.
func inTurn[T any](items []T, round int) []T {
	first := round % len(items)
	return slices.Concat(items[first:], items[:first])
}
