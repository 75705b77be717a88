package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"strings"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// crowd is what surrounds a stack without being part of it.
type crowd struct {
	name    string
	objects int
	object  func(i int) tree.Object
}

var surroundings = []crowd{
	{name: "Nothing else"},
	{"300 unrelated CRDs", 300, unrelatedCRD},
	{"5,000 unrelated Secrets in the namespace", 5000, unrelatedSecret},
}

const (
	createPreview    = "Preview of the create"
	unchangedPreview = "No-change preview"
	crowdRepeats     = 3
	crowdGoal        = 1.2
)

// crowds measures Plumbline alone. Each crowd has a control plane of its own, so that they can take turns.
func (b *bench) crowds() ([]table, error) {
	stacks := map[string]*stack{}
	for i, c := range surroundings {
		log.Println("setting up a cluster with:", c.name)
		cluster, err := testbed.StartControlPlane(b.ctx, b.bed.Programs, filepath.Join(b.bed.Dir, fmt.Sprint("crowd-", i)))
		if err != nil {
			return nil, err
		}
		defer cluster.Stop()
		s, err := b.newStack(b.contenders[0], cluster, cluster.Kubeconfig(testbed.Admin), tenObjects())
		if err != nil {
			return nil, err
		}
		if err := s.surround(c); err != nil {
			return nil, err
		}
		stacks[c.name] = s
	}

	measured := results{}
	inTurns := func(step, line, want string) error {
		for round := range b.rounds * crowdRepeats {
			for _, c := range inTurn(surroundings, round) {
				taken, err := stacks[c.name].measurePulumi(step+", "+c.name, line, want)
				if measured.add(step, c.name, taken); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := inTurns(createPreview, preview, "11 to create"); err != nil {
		return nil, err
	}
	for _, s := range stacks {
		if _, err := s.measurePulumi("Create 10", up, "11 created"); err != nil {
			return nil, err
		}
	}
	err := inTurns(unchangedPreview, unchanged, "11 unchanged")
	return []table{crowdsTable(measured)}, err
}

func (s *stack) surround(c crowd) error {
	if c.objects == 0 {
		return nil
	}
	var items []tree.Object
	for i := range c.objects {
		items = append(items, c.object(i))
	}
	list, err := json.Marshal(tree.Object{"apiVersion": "v1", "kind": "List", "items": items})
	return errors.Join(err, s.kubectl(list, "create --validate=false --filename=-"),
		s.await(`get crds --output=jsonpath={.items[?(@.status.acceptedNames.kind=="")].metadata.name}`, ""))
}

func unrelatedCRD(i int) tree.Object {
	group, fields := fmt.Sprintf("group%d.example.com", i/10), tree.Object{}
	for j := range 30 {
		fields[fmt.Sprint("field", j)] = tree.Object{"type": "string", "description": strings.Repeat("What it is for. ", 10)}
	}
	schema := tree.Object{"type": "object", "properties": tree.Object{"spec": tree.Object{"type": "object", "properties": fields}}}
	return tree.Object{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": tree.Object{"name": fmt.Sprintf("thing%ds.%s", i, group)},
		"spec": tree.Object{
			"group": group, "scope": "Namespaced", "names": tree.Object{"kind": fmt.Sprint("Thing", i), "plural": fmt.Sprintf("thing%ds", i)},
			"versions": []any{tree.Object{"name": "v1", "served": true, "storage": true, "schema": tree.Object{"openAPIV3Schema": schema}}},
		},
	}
}

func unrelatedSecret(i int) tree.Object {
	return tree.Object{
		"apiVersion": "v1", "kind": "Secret", "metadata": tree.Object{"name": fmt.Sprint("other-", i), "labels": tree.Object{"owner": "others"}},
		"stringData": tree.Object{"key": strings.Repeat("0123456789abcdef", 128)},
	}
}

func crowdsTable(measured results) table {
	t := table{"A stack of 10 objects among others", [][]string{{"Step", "Beside the stack", "Time", "Requests", "Ratio", "Target"}}}
	for _, step := range []string{unchangedPreview, createPreview} {
		alone := measured[series{step, surroundings[0].name}]
		t.add(step, surroundings[0].name, wall.show(alone), requests.show(alone), "", "")
		for _, c := range surroundings[1:] {
			taken := measured[series{step, c.name}]
			times := wall.median(taken) / wall.median(alone)
			t.add(step, c.name, wall.show(taken), requests.show(taken), ratio(times), target(times, crowdGoal))
		}
	}
	return t
}
