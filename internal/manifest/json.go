package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// jsonNodes reads one or more JSON values, if that is what content is. A YAML parser would refuse
// several in a row, and a character that is escaped as a surrogate pair.
func jsonNodes(content []byte) ([]*yaml.Node, bool) {
	if start := bytes.TrimSpace(content); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	open, line, counted := []*yaml.Node{{}}, 1, int64(0)
	for {
		token, err := decoder.Token()
		if err != nil {
			return open[0].Content, errors.Is(err, io.EOF) && len(open) == 1
		}
		line += bytes.Count(content[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()
		node, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}, open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind, open = yaml.MappingNode, append(open, node)
		case json.Delim('['):
			node.Kind, open = yaml.SequenceNode, append(open, node)
		case nil:
			node.Value = "null"
		}
		if _, isString := token.(string); isString {
			node.Style = yaml.DoubleQuotedStyle
		}
		if parent.Content = append(parent.Content, node); len(open) > MaxDepth+2 {
			return open[0].Content, true // enough for the converter to refuse it
		}
	}
}

// jsonStart tells JSON from YAML in flow style, and from a template.
var jsonStart = regexp.MustCompile(`^[\s[]*\{\s*"`)

// jsonValues splits a text that begins as JSON does, or says on which line it stops being JSON.
func jsonValues(content []byte) (values [][]byte, line int, err error) {
	if !jsonStart.Match(content) {
		return nil, 0, nil
	}
	for decoder := json.NewDecoder(bytes.NewReader(content)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, 0, nil
		} else if err != nil {
			if syntax, is := errors.AsType[*json.SyntaxError](err); is {
				content = content[:min(int(syntax.Offset), len(content))]
			}
			return nil, 1 + bytes.Count(bytes.TrimRight(content, "\n"), []byte("\n")), err
		}
		values = append(values, value)
	}
}
