package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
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
		child := childOf(d.node, step)
		if child == nil {
			break
		}
		d.node = child
	}
	return d
}

func childOf(parent *yaml.Node, step tree.Step) *yaml.Node {
	if parent == nil {
		return nil
	}
	parent = resolved(parent)
	if parent.Kind == yaml.SequenceNode && step.IsItem && step.Index < len(parent.Content) {
		return parent.Content[step.Index]
	}
	for i := len(parent.Content) - 2; i >= 0 && parent.Kind == yaml.MappingNode && !step.IsItem; i -= 2 {
		if parent.Content[i].Value == step.Name {
			return parent.Content[i+1]
		}
	}
	return nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// The parser wants "---" after "...". The mark cannot be a part of a value.
var documentEnd = regexp.MustCompile(`^\.\.\.([ \t\n]|$)`)

// Plain returns text as UTF-8 with LF, and each document opened by "---". It keeps the lines' numbers.
func Plain(content []byte) ([]byte, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	content = bytes.ReplaceAll(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	plain := make([]byte, 0, len(content))
	for line := range bytes.Lines(content) {
		line = bytes.TrimLeft(line, "\uFEFF")        // files that were joined may each have begun with a byte order mark
		if bytes.HasPrefix(line, []byte("%YAML ")) { // the parser knows no version but 1.1
			line[0] = '#'
		} else if documentEnd.Match(line) {
			copy(line, "---")
		}
		plain = append(plain, line...)
	}
	return plain, nil
}

// Parse returns the documents that are not empty. It reads scalars as kubectl does. warn may be nil.
func Parse(text Text, warn func(string)) ([]Document, error) {
	if len(text.Content) > MaxBytes {
		return nil, tooLarge(text.Name)
	}
	content, err := Plain(text.Content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text.Name, err)
	}
	number := 0
	for line := range bytes.Lines(content) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s:%d: this is not UTF-8; save the file as UTF-8, or as UTF-16 with a byte order mark", text.Name, number)
		}
	}
	nodes, isJSON := jsonNodes(content)
	if !isJSON {
		unread := bytes.NewReader(content)
		if nodes, err = yamlNodes(unread); err != nil {
			return nil, syntaxError(text.Name, content, len(content)-unread.Len(), err)
		}
	}
	if warn == nil {
		warn = func(string) {}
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

func yamlNodes(content io.Reader) ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	for decoder := yaml.NewDecoder(content); ; {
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
	parserError = regexp.MustCompile(`^(?:yaml: )?(?:line \d+: )?(.*)`)
	openQuote   = strings.NewReplacer("found unexpected document indicator", "a quote is not closed", "found unexpected end of stream", "a quote is not closed")
	tabIndent   = regexp.MustCompile(`^ *\t`)
)

// syntaxError explains the parser's error, which it met within the first read bytes.
func syntaxError(name string, content []byte, read int, err error) error {
	cause := parserError.FindStringSubmatch(openQuote.Replace(err.Error()))[1]
	rest, _, _ := bytes.Cut(content[read:], []byte("\n"))
	line := faultyLine(content[:min(read+len(rest)+1, len(content))])
	if _, jsonLine, err := jsonValues(content); err != nil && jsonLine >= line {
		return fmt.Errorf("%s:%d: not valid JSON: %w", name, jsonLine, err)
	}
	if tabIndent.Match(lineAt(content, line)) && (strings.Contains(cause, "tab") || strings.Contains(cause, "cannot start any token")) {
		return fmt.Errorf("%s:%d: this line is indented with a tab; YAML takes spaces only", name, line)
	}
	for _, slip := range slips { // the parser may notice one only on the next line
		for number := line; number >= max(line-1, 1); number-- {
			if slip.pattern.Match(lineAt(content, number)) {
				return fmt.Errorf("%s:%d: not valid YAML: %s; line %d has %s", name, line, cause, number, slip.what)
			}
		}
	}
	return fmt.Errorf("%s:%d: not valid YAML: %s", name, line, cause)
}

// slips come with text that was pasted, and the parser's words do not lead to them.
var slips = []struct {
	pattern *regexp.Regexp
	what    string
}{
	{regexp.MustCompile(`(^ *|[:-])\x{A0}`), "a no-break space in place of a space"},
	{regexp.MustCompile("^```"), "a Markdown fence"},
	{regexp.MustCompile(`^\s*/[/*]`), "a comment of a kind that neither JSON nor YAML has"},
}

func lineAt(content []byte, number int) []byte {
	for line := range bytes.Lines(content) {
		if number--; number == 0 {
			return line
		}
	}
	return nil
}

// faultyLine seeks the fewest lines that fail as all of content does, because the line that the parser
// names is where the enclosing block began, or the one before that, or none.
func faultyLine(content []byte) int {
	failure := func(end int) string {
		// With a line in front, the message is the same wherever the text ends.
		_, err := yamlNodes(io.MultiReader(strings.NewReader("\n"), bytes.NewReader(content[:end])))
		return openQuote.Replace(fmt.Sprint(err))
	}
	ends := []int{0}
	for line := range bytes.Lines(content) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	whole, last := failure(len(content)), len(ends)-1
	first := last - 1
	for step := 2; first > 0 && failure(ends[first]) == whole; step *= 2 { // the fault is near the end, and each try is costly
		first, last = max(first-step, 0), first
	}
	return first + 1 + sort.Search(last-first-1, func(i int) bool { return failure(ends[first+1+i]) == whole })
}
