package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// contender is a provider, with the environment of a Pulumi that runs it.
type contender struct {
	name   string
	plugin string
	env    []string
}

const (
	plumbline = "Plumbline"
	official  = "Official"
	engine    = "Engine alone"
)

func (b *bench) enlist() error {
	source := "./cmd/pulumi-resource-kubernetes"
	if b.profiles != "" {
		var err error
		b.profiles, err = filepath.Abs(b.profiles)
		if err = errors.Join(err, os.MkdirAll(b.profiles, 0o755)); err != nil {
			return err
		}
		source = "./bench/profiled"
	}
	if err := b.enlistBuilt(plumbline, source); err != nil || b.alone {
		return err
	}
	env, peer, err := b.bed.Peer(b.ctx, b.box)
	if err != nil {
		return err
	}
	b.contenders = append(b.contenders, contender{official, peer, env})
	return b.enlistBuilt(engine, "./bench/idle")
}

// enlistBuilt builds as the test bed builds the official provider: stripped, and without cgo.
func (b *bench) enlistBuilt(name, source string) error {
	log.Println("building", source)
	plugin := filepath.Join(b.bed.Dir, filepath.Base(source))
	build := exec.CommandContext(b.ctx, "go", "build", "-ldflags=-s -w", "-o", plugin, source)
	build.Dir, build.Env = b.box.Root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", source, err, out)
	}
	home, err := b.bed.HomeWith(filepath.Base(source), plugin)
	b.contenders = append(b.contenders, contender{name, plugin, []string{"PULUMI_HOME=" + home}})
	return err
}
