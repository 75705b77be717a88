package main

import (
	"fmt"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// resource is an entry of the program that the test bed's inline host runs.
type resource struct {
	Name       string      `json:"name"`
	Type       string      `json:"type"`
	Properties tree.Object `json:"properties"`
}

// apps describes a program in which each app is a ConfigMap, a Service and a Deployment.
type apps struct {
	count, replicas int
	image           string
	waits           bool
}

const objectsPerApp = 3

func (a apps) program() []resource {
	var program []resource
	for i := range a.count {
		name := fmt.Sprintf("app-%d", i)
		labels := tree.Object{"app": name}
		metadata := tree.Object{"name": name, "labels": tree.Object{"app": name, "team": "shop"}}
		if !a.waits {
			metadata["annotations"] = tree.Object{"pulumi.com/skipAwait": "true"}
		}
		container := tree.Object{
			"name": "web", "image": a.image, "ports": []any{tree.Object{"containerPort": 8080}},
			"envFrom":   []any{tree.Object{"configMapRef": tree.Object{"name": name}}},
			"resources": tree.Object{"requests": tree.Object{"cpu": "100m", "memory": "64Mi"}},
		}
		service := tree.Object{"selector": labels, "ports": []any{tree.Object{"port": 80, "targetPort": 8080}}}
		program = append(program,
			resource{name, "kubernetes:core/v1:ConfigMap", tree.Object{"metadata": metadata, "data": tree.Object{"LOG_LEVEL": "info", "NAME": name}}},
			resource{name, "kubernetes:core/v1:Service", tree.Object{"metadata": metadata, "spec": service}},
			resource{name, "kubernetes:apps/v1:Deployment", tree.Object{"metadata": metadata, "spec": tree.Object{
				"replicas": a.replicas, "selector": tree.Object{"matchLabels": labels},
				"template": tree.Object{"metadata": tree.Object{"labels": labels}, "spec": tree.Object{"containers": []any{container}}},
			}}},
		)
	}
	return program
}

// tenObjects has Secrets, since only a kind that the stack uses can be crowded. Their names are
// generated, and sort after those of the crowd.
func tenObjects() []resource {
	program := apps{count: 2, image: "web:1"}.program()
	for i := range 4 {
		program = append(program, resource{fmt.Sprint("token-", i), "kubernetes:core/v1:Secret", tree.Object{"stringData": tree.Object{"TOKEN": "not-a-real-token"}}})
	}
	return program
}
