package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

const (
	kubectlGet    = "`kubectl get -o json`"
	driftOfFile   = "`plumbline drift --state FILE`"
	driftOfStack  = "`plumbline drift`"
	stackExport   = "`pulumi stack export`, which the last one runs"
	growthPreview = "No-change preview"
)

var sizes = []int{300, 1500, 3000}

func sized(step string, objects int) string { return fmt.Sprintf("%s of %d", step, objects) }

// growth measures Plumbline alone, on stacks of several sizes.
func (b *bench) growth() ([]table, error) {
	stacks := map[int]*stack{}
	for _, objects := range sizes {
		s, err := b.grownStack(objects)
		if err != nil {
			return nil, err
		}
		stacks[objects] = s
	}
	measured, largest := results{}, sizes[len(sizes)-1]
	for round := range b.rounds {
		for _, objects := range inTurn(sizes, round) {
			step := sized(growthPreview, objects)
			taken, err := stacks[objects].measurePulumi(step, unchanged, fmt.Sprint(objects+1, " unchanged"))
			if measured.add(step, plumbline, taken); err != nil {
				return nil, err
			}
		}
		if err := stacks[largest].measureDrift(largest, round, measured); err != nil {
			return nil, err
		}
	}
	return []table{growthTable(measured), driftTable(measured, largest)}, nil
}

// grownStack has no pods, which a preview does not read.
func (b *bench) grownStack(objects int) (*stack, error) {
	log.Printf("deploying %d objects", objects)
	program := apps{count: objects / objectsPerApp, image: "web:1"}
	s, err := b.newStack(b.contenders[0], b.bed.ControlPlane, b.bed.Kubeconfig(testbed.Admin), program.program())
	if err != nil {
		return nil, err
	}
	deploy := s.pulumi(up)
	deploy.Env = append(deploy.Env, "PULUMI_SKIP_CHECKPOINTS=true", "PROFILE="+filepath.Join(s.dir, "deploy")) // checkpoints cost the square of the size
	if _, err := output(deploy); err != nil {
		return nil, err
	}
	return s, s.await(`get deployments --output=jsonpath={.items[?(@.status.observedGeneration!=1)].metadata.name}`, "")
}

func (s *stack) measureDrift(objects, round int, measured results) error {
	export, err := s.pulumi("stack export").Output()
	if err = errors.Join(err, os.WriteFile(filepath.Join(s.dir, "export.json"), export, 0o600)); err != nil {
		return err
	}
	clean := fmt.Sprintf(`"clean": %d`, objects)
	for _, step := range inTurn([]string{kubectlGet, driftOfFile, driftOfStack, stackExport}, round) {
		command, want := s.kubectlCommand("get configmaps,services,deployments --output=json"), `"app-999"`
		switch step {
		case driftOfFile:
			command, want = s.command(s.b.bed.Command(), "drift", "--output=json", "--state=export.json"), clean
		case driftOfStack:
			command, want = s.command(s.b.bed.Command(), "drift", "--output=json"), clean
		case stackExport:
			command = s.pulumi("stack export --show-secrets")
		}
		taken, err := s.measure(step, command, want)
		if measured.add(step, plumbline, taken); err != nil {
			return err
		}
	}
	return nil
}

func growthTable(measured results) table {
	t := table{"Growth of a no-change preview", [][]string{{"Objects", "Whole preview", "Plugin's CPU", "Per object", "Plugin's peak memory", "Per object", "Requests"}}}
	for _, objects := range sizes {
		taken := measured[series{sized(growthPreview, objects), plumbline}]
		t.add(fmt.Sprint(objects), wall.show(taken), pluginCPU.show(taken), figure("%.2f ms", pluginCPU.median(taken)*1000/float64(objects)),
			peak.show(taken), figure("%.0f KiB", peak.median(taken)*1024/float64(objects)), requests.show(taken))
	}
	return t
}

func driftTable(measured results, objects int) table {
	t := table{fmt.Sprintf("The drift report on %d objects", objects), [][]string{{"Command", "Time", "Requests", "Ratio", "Target"}}}
	base := wall.median(measured[series{kubectlGet, plumbline}])
	for _, step := range []string{kubectlGet, driftOfFile, driftOfStack, stackExport} {
		taken, goal := measured[series{step, plumbline}], map[string]float64{driftOfFile: 3, driftOfStack: 3}[step]
		t.add(step, wall.show(taken), requests.show(taken), ratio(wall.median(taken)/base), target(wall.median(taken)/base, goal))
	}
	return t
}
