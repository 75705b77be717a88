package testbed

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Peer returns the official provider's path, and the environment to add to Env for a Pulumi that runs it.
func (b *Bed) Peer(ctx context.Context, box *Toolbox) (env []string, plugin string, err error) {
	programs, err := box.Get(ctx, "peer")
	if err != nil {
		return nil, "", err
	}
	const module = "github.com/pulumi/pulumi-kubernetes/provider/v4"
	find := exec.CommandContext(ctx, "sh", "-c", "go mod download "+module+" && go list -m -f '{{.Dir}}' "+module)
	find.Dir = filepath.Join(box.Root, "tools", "peer")
	dir, err := find.Output()
	if err != nil {
		return nil, "", fmt.Errorf("finding the peer's schema: %w", err)
	}
	home, err := b.HomeWith("peer", programs["peer"])
	if err != nil {
		return nil, "", err
	}
	schema := filepath.Join(strings.TrimSpace(string(dir)), "cmd", "pulumi-resource-kubernetes", "schema.json")
	return []string{"PULUMI_HOME=" + home, "PEER_SCHEMA=" + schema}, programs["peer"], nil
}
