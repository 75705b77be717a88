// Command schemagen writes the plugin's two embedded files from the OpenAPI that Kubernetes publishes
// in its Go module: the Pulumi package schema, and the catalogue of built-in kinds.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// releases are read oldest first, and a newer definition replaces an older one. The older ones are
// there for the API versions that have since been removed, which programs and state may still name.
var releases = []string{
	"v1.15.12", "v1.18.20", "v1.21.14", "v1.24.17", "v1.25.16", "v1.26.15", "v1.28.15", "v1.30.14", "v1.31.14",
	"v1.33.7", "v1.34.4", "v1.35.4", "v1.36.3", "v1.37.2",
}

func main() {
	root := flag.String("root", "../..", "the repository's root")
	flag.Parse()
	if err := run(*root); err != nil {
		log.Fatal(err)
	}
}

func run(root string) error {
	api := newAPI()
	var newest string
	for _, release := range releases {
		dir, err := download(release)
		if err != nil {
			return err
		}
		newest = filepath.Join(dir, "api", "openapi-spec")
		if err := api.add(filepath.Join(newest, "swagger.json")); err != nil {
			return err
		}
	}
	catalogue, err := newCatalogue(api, filepath.Join(newest, "v3"))
	if err != nil {
		return err
	}
	if err := write(filepath.Join(root, "internal", "shape", "builtin.json.gz"), catalogue); err != nil {
		return err
	}
	return write(filepath.Join(root, "internal", "schema", "schema.json.gz"), newPackage(api))
}

func download(release string) (dir string, err error) {
	command := exec.Command("go", "mod", "download", "-json", "k8s.io/kubernetes@"+release)
	command.Dir = os.TempDir() // outside this module, whose go.sum it would add to
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("downloading Kubernetes %s: %w\n%s", release, err, out)
	}
	var module struct{ Dir string }
	err = json.Unmarshal(out, &module)
	return module.Dir, err
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func write(path string, value any) error {
	var buffer bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&buffer, gzip.BestCompression)
	encoder := json.NewEncoder(zipper)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	if err := zipper.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, buffer.Bytes(), 0o644)
}
