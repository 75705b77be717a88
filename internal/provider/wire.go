package provider

import (
	"fmt"
	"math"
	"slices"
	"strings"

	pulumiresource "github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

var unknownSentinels = []string{
	sig.UnknownBoolValue, sig.UnknownNumberValue, sig.UnknownStringValue, sig.UnknownArrayValue,
	sig.UnknownAssetValue, sig.UnknownArchiveValue, sig.UnknownObjectValue,
}

// decode reads properties off the wire. A Secret's data is marked whether or not the program marks it.
func decode(properties *structpb.Struct) state.Document {
	doc := state.Document{Object: tree.Object{}}
	root := tree.Scratch()
	for name, value := range properties.GetFields() {
		doc.Object[name] = decodeValue(value, append(root, tree.Step{Name: name}), &doc.Secrets)
	}
	return doc.WithSecretData()
}

func decodeValue(value *structpb.Value, at tree.Path, secrets *state.Secrets) any {
	switch kind := value.GetKind().(type) {
	case *structpb.Value_BoolValue:
		return kind.BoolValue
	case *structpb.Value_NumberValue:
		if number := kind.NumberValue; number == math.Trunc(number) && math.Abs(number) < math.MaxInt64 {
			return int64(number)
		}
		return kind.NumberValue
	case *structpb.Value_StringValue:
		if slices.Contains(unknownSentinels, kind.StringValue) {
			return tree.Unknown{}
		}
		return kind.StringValue
	case *structpb.Value_ListValue:
		list := make([]any, len(kind.ListValue.GetValues()))
		for i, item := range kind.ListValue.GetValues() {
			list[i] = decodeValue(item, append(at, tree.Step{IsItem: true, Index: i}), secrets)
		}
		return list
	case *structpb.Value_StructValue:
		fields := kind.StructValue.GetFields()
		if fields[sig.Key].GetStringValue() == sig.Secret {
			*secrets = append(*secrets, slices.Clone(at))
			return decodeValue(fields["value"], at, secrets)
		}
		object := make(tree.Object, len(fields))
		for name, field := range fields {
			object[name] = decodeValue(field, append(at, tree.Step{Name: name}), secrets)
		}
		return object
	}
	return nil
}

func encode(doc state.Document) *structpb.Struct {
	marks := make(tree.Patterns, len(doc.Secrets))
	for i, path := range doc.Secrets {
		marks[i] = tree.Pattern(path)
	}
	return encodeValue(doc.Object, marks).GetStructValue()
}

func encodeValue(value any, marks tree.Patterns) *structpb.Value {
	if value != nil && marks.CoverAll() {
		return structpb.NewStructValue(&structpb.Struct{Fields: map[string]*structpb.Value{
			sig.Key: structpb.NewStringValue(sig.Secret), "value": encodeValue(value, nil),
		}})
	}
	switch value := value.(type) {
	case tree.Object:
		fields := make(map[string]*structpb.Value, len(value))
		for name, field := range value {
			fields[name] = encodeValue(field, marks.Below(tree.Step{Name: name}))
		}
		return structpb.NewStructValue(&structpb.Struct{Fields: fields})
	case []any:
		items := make([]*structpb.Value, len(value))
		for i, item := range value {
			items[i] = encodeValue(item, marks.Below(tree.Step{IsItem: true, Index: i}))
		}
		return structpb.NewListValue(&structpb.ListValue{Values: items})
	case tree.Unknown:
		return structpb.NewStringValue(sig.UnknownStringValue)
	case string:
		return structpb.NewStringValue(strings.ToValidUTF8(value, "\uFFFD"))
	case bool:
		return structpb.NewBoolValue(value)
	}
	if number, ok := tree.Number(value); ok {
		return structpb.NewNumberValue(number)
	}
	return structpb.NewNullValue()
}

// parseIgnoreChanges uses the engine's own parser, so that both read a path the same way.
func parseIgnoreChanges(paths []string) (tree.Patterns, error) {
	var patterns tree.Patterns
	for _, text := range paths {
		parsed, err := pulumiresource.ParsePropertyPath(text)
		if err != nil {
			return nil, fmt.Errorf(`ignoreChanges: %q is not a property path such as spec.containers[*].image or metadata.labels["a.b/c"]: %w`, text, err)
		}
		var path tree.Path
		for _, element := range parsed {
			if index, isIndex := element.(int); isIndex {
				path = path.Index(index)
			} else {
				path = path.Field(fmt.Sprint(element))
			}
		}
		if len(path) > 0 {
			patterns = append(patterns, tree.Pattern(path))
		}
	}
	return patterns, nil
}
