package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Document is one parsed value, which knows where its parts came from.
type Document struct {
	Value  any
	source string
	node   *yaml.Node // nil if it was never text
}

// Given returns a document that the program wrote as an object.
func Given(source string, value any) Document { return Document{Value: value, source: source} }

// Where returns "file:line" for the value at path, or for as much of path as exists.
func (d Document) Where(path tree.Path) string {
	if d = d.at(path); d.node == nil {
		return d.source
	}
	return fmt.Sprintf("%s:%d", d.source, d.node.Line)
}

func (d Document) at(path tree.Path) Document {
	d.Value = path.In(d.Value)
	for _, step := range path {
		if d.node == nil {
			break
		}
		parent := resolved(d.node)
		for i, child := range parent.Content {
			if parent.Kind == yaml.SequenceNode && step.IsItem && i == step.Index {
				d.node = child
			} else if parent.Kind == yaml.MappingNode && i%2 == 0 && child.Value == step.Name {
				d.node = parent.Content[i+1]
			}
		}
	}
	return d
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

var (
	// The parser wants "---" after "...", and knows no version but 1.1. Neither mark can be a part of a value.
	documentEnd      = regexp.MustCompile(`(?m)^\.\.\.([ \t\r]|$)`)
	versionDirective = regexp.MustCompile(`(?m)^%YAML `)
)

// Plain returns text as UTF-8 with each document opened by "---". It keeps the lines' numbers.
func Plain(content []byte) ([]byte, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	// Files that were joined may each have begun with a byte order mark.
	content = bytes.ReplaceAll(content, []byte("\n\uFEFF"), []byte("\n"))
	return versionDirective.ReplaceAll(documentEnd.ReplaceAll(content, []byte("---$1")), []byte("#")), nil
}

// Parse returns the documents that are not empty. It reads scalars as kubectl does.
func Parse(text Text, warn func(string)) ([]Document, error) {
	if len(text.Content) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; split it", text.Name, MaxBytes>>20)
	}
	content, err := Plain(text.Content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text.Name, err)
	}
	for number, line := range bytes.Split(content, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s:%d: this is not UTF-8; save the file as UTF-8, or as UTF-16 with a byte order mark", text.Name, number+1)
		}
	}
	nodes, isJSON := jsonNodes(content)
	if !isJSON {
		if nodes, err = yamlNodes(content); err != nil {
			return nil, syntaxError(text.Name, content, err)
		}
	}
	var documents []Document
	c := converter{text: text, warn: warn}
	for _, node := range nodes {
		value, err := c.convert(node, 0, false)
		if err != nil {
			return nil, err
		}
		if value != nil {
			documents = append(documents, Document{value, text.Name, node})
		}
	}
	return documents, nil
}

func yamlNodes(content []byte) ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nil, err
		}
		nodes = append(nodes, document.Content...)
	}
}

var (
	parserError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	tabIndent   = regexp.MustCompile(`^ *\t`)
)

func syntaxError(name string, content []byte, err error) error {
	parts := parserError.FindStringSubmatch(err.Error())
	if parts == nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	line, _ := strconv.Atoi(parts[1])
	lines := strings.Split(string(content), "\n")
	// The parser may name the line on which the value before the tab began.
	for i := max(line-1, 0); i < min(line+1, len(lines)); i++ {
		if tabIndent.MatchString(lines[i]) {
			return fmt.Errorf("%s:%d: this line is indented with a tab; YAML takes spaces only", name, i+1)
		}
	}
	return fmt.Errorf("%s:%d: not valid YAML: %s", name, max(line, 1), parts[2])
}
