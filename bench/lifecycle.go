package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

// step is a Pulumi command on a program.
type step struct {
	name    string
	program apps
	command string
	want    string // in its output
	repeats int    // a short step is noisier, and cheap to take again
	target  float64
}

var (
	hundredApps = apps{count: 100, replicas: 1, image: "web:1"}
	updatedApps = apps{count: 100, replicas: 1, image: "web:2"}
	waitedApps  = apps{count: 12, replicas: 1, image: "web:1", waits: true}

	createStep   = step{"Create", hundredApps, up, "301 created", 1, 0.8}
	previewStep  = step{"No-change preview", hundredApps, unchanged, "301 unchanged", 7, 1}
	uncachedStep = step{"No-change preview, no schema cached", hundredApps, unchanged, "301 unchanged", 2, 0}
	refreshStep  = step{"Seeing drift: `--refresh` against our plain preview", hundredApps, unchanged + " --refresh", "301 unchanged", 1, 0.3}

	// Each history has stacks of its own.
	histories = [][]step{{
		{"Preview of the create", hundredApps, preview, "301 to create", 1, 0},
		createStep, previewStep, uncachedStep, refreshStep,
		{"Update 100", updatedApps, up, "100 updated", 1, 0.8},
		{"Destroy", apps{}, destroy, "301 deleted", 1, 0.6},
	}, {
		{"Create 36 objects with waits on", waitedApps, up, "37 created", 1, 0.15},
	}}
)

// lifecycle takes each contender through the histories, with a delay on the way to the cluster.
func (b *bench) lifecycle(delay time.Duration) ([]table, error) {
	title, kubeconfig := "On loopback", b.bed.Kubeconfig(testbed.Admin)
	if delay > 0 {
		direct := kubeconfig
		title, kubeconfig = fmt.Sprintf("Through a relay that adds %v", delay), filepath.Join(b.bed.Dir, "relayed.kubeconfig")
		relay, err := relayed(direct, kubeconfig, delay)
		if err != nil {
			return nil, err
		}
		defer relay.Close()
	}
	measured := results{}
	for round := range b.rounds {
		for _, history := range histories {
			if err := b.play(history, inTurn(b.contenders, round), kubeconfig, measured); err != nil {
				return nil, err
			}
		}
	}
	if delay > 0 {
		return []table{timesTable(title, measured)}, nil
	}
	weights, err := b.weightsTable(measured)
	return []table{timesTable(title, measured), cpuTable(measured), weights}, err
}

func (b *bench) play(history []step, contenders []contender, kubeconfig string, measured results) error {
	var stacks []*stack
	for _, c := range contenders {
		s, err := b.newStack(c, b.bed.ControlPlane, kubeconfig, nil)
		if err != nil {
			return err
		}
		stacks = append(stacks, s)
	}
	for _, next := range history {
		for range next.repeats {
			for _, s := range stacks {
				if err := s.take(next, measured); err != nil {
					return err
				}
			}
		}
	}
	for _, s := range stacks {
		// A namespace takes seconds to delete, and an empty one costs nothing.
		if err := errors.Join(s.kubectl(nil, "delete deployments,services,configmaps --all --wait=false"), s.settle(0)); err != nil {
			return err
		}
	}
	return nil
}

func (s *stack) take(next step, measured results) error {
	if next == refreshStep && s.name == plumbline {
		// It needs no --refresh, so its figure is that of the plain preview.
		measured[series{next.name, s.name}] = measured[series{previewStep.name, s.name}]
		return s.provesToSeeDrift()
	}
	if next == uncachedStep {
		if err := os.RemoveAll(s.b.bed.Cache()); err != nil {
			return err
		}
	}
	if err := s.declare(next.program.program()); err != nil {
		return err
	}
	taken, err := s.measurePulumi(next.name, next.command, next.want)
	if measured.add(next.name, s.name, taken); err != nil || strings.HasPrefix(next.command, preview) {
		return err
	}
	return s.settle(next.program.count * next.program.replicas)
}

// provesToSeeDrift keeps a preview that checks nothing from winning.
func (s *stack) provesToSeeDrift() error {
	const label = "label deployment/app-7 service/app-8 configmap/app-9 "
	if err := s.kubectl(nil, label+"team-"); err != nil {
		return err
	}
	out, err := output(s.pulumi(preview))
	if err == nil && !strings.Contains(out, "3 to update") {
		err = fmt.Errorf("a preview missed a removed label:\n%s", out)
	}
	return errors.Join(err, s.kubectl(nil, label+"team=shop"))
}

func timesTable(title string, measured results) table {
	t := table{title, [][]string{{"Step, 300 objects", engine, official, plumbline, "Ratio", "Target", "Requests, official", "Requests, Plumbline"}}}
	for _, s := range slices.Concat(histories...) {
		of := func(contender string) samples { return measured[series{s.name, contender}] }
		times := wall.median(of(plumbline)) / wall.median(of(official))
		t.add(s.name, wall.show(of(engine)), wall.show(of(official)), wall.show(of(plumbline)), ratio(times), target(times, s.target),
			requests.show(of(official)), requests.show(of(plumbline)))
	}
	return t
}

func cpuTable(measured results) table {
	t := table{"CPU time on loopback", [][]string{{"Step", engine, "Engine with the official plugin", "Engine with Plumbline", "Official plugin", plumbline}}}
	for _, s := range slices.Concat(histories...) {
		of := func(contender string) samples { return measured[series{s.name, contender}] }
		t.add(s.name, engineCPU.show(of(engine)), engineCPU.show(of(official)), engineCPU.show(of(plumbline)),
			pluginCPU.show(of(official)), pluginCPU.show(of(plumbline)))
	}
	return t
}

func (b *bench) weightsTable(measured results) (table, error) {
	heaviest, created, binaries := map[string]samples{}, map[string]samples{}, map[string]samples{}
	for key, taken := range measured {
		if before := heaviest[key.contender]; before == nil || peak.median(taken) > peak.median(before) {
			heaviest[key.contender] = taken
		}
	}
	for _, c := range b.contenders {
		size, err := fileSize(c.plugin)
		if err != nil {
			return table{}, err
		}
		created[c.name], binaries[c.name] = measured[series{createStep.name, c.name}], samples{{binary: size}}
	}
	t := table{"Weight", [][]string{{"", engine, official, plumbline, "Ratio", "Target"}}}
	row := func(name string, m metric, of map[string]samples, goal float64) {
		times := m.median(of[plumbline]) / m.median(of[official])
		t.add(name, m.show(of[engine]), m.show(of[official]), m.show(of[plumbline]), ratio(times), target(times, goal))
	}
	row("Plugin's peak memory, in its heaviest step", peak, heaviest, 0.6)
	row("State file", stateSize, created, 0.9)
	row("Binary, stripped", binarySize, binaries, 0.4)
	return t, nil
}
