package testbed

import (
	"context"
	_ "embed"
	"errors"
	"os"
)

//go:embed stages.yaml
var stages []byte

const node = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}}`

// StartNodes adds a scheduler and one node, whose pods kwok plays as stages.yaml says.
func (c *ControlPlane) StartNodes(ctx context.Context) error {
	kubeconfig := "--kubeconfig=" + c.Kubeconfig(system)
	return errors.Join(
		os.WriteFile(c.file("stages.yaml"), stages, 0o600),
		os.WriteFile(c.file("node.json"), []byte(node), 0o600),
		c.launch("kube-scheduler", kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"),
		c.launch("kwok", kubeconfig, "--config="+c.file("stages.yaml"), "--manage-all-nodes",
			"--cidr=127.64.0.0/16", "--node-ip=127.0.0.1", "--node-lease-duration-seconds=40"),
		c.until(ctx, "apply", "--filename="+c.file("node.json")),
		c.until(ctx, "wait", "node/node", "--for=condition=Ready", "--timeout=2s"),
	)
}
