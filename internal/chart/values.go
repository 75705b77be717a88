package chart

import (
	"context"
	"fmt"
	"maps"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Values merges the inputs' valueYamlFiles, in order, beneath their values. An asset among the values becomes its text.
func Values(ctx context.Context, inputs state.Document) (state.Document, error) {
	merged := state.Document{Object: tree.Object{}}
	add := func(layer tree.Object, secrets state.Secrets) {
		merged.Object = loader.MergeMaps(merged.Object, layer)
		tree.Leaves(layer, nil, func(path tree.Path, _ any) {
			if secrets.Cover(path) {
				merged.Secrets = append(merged.Secrets, path)
			}
		})
	}
	for i, asset := range tree.List(inputs.Object, "valueYamlFiles") {
		path := tree.Fields("valueYamlFiles").Index(i)
		text, err := manifest.ReadAsset(ctx, path.String(), asset)
		if err != nil {
			return merged, err
		}
		documents, err := manifest.Parse(text, nil)
		if err != nil {
			return merged, err
		}
		for _, document := range documents {
			if tree.Map(document.Value) == nil {
				return merged, fmt.Errorf("%s: values must be a mapping", document.Where(nil))
			}
			add(tree.Map(document.Value), inputs.Secrets.Below(path))
		}
	}
	values, err := withAssetsRead(ctx, inputs.Object["values"], tree.Fields("values"))
	add(tree.Map(values), inputs.Secrets.Below(tree.Fields("values")))
	return merged, err
}

func withAssetsRead(ctx context.Context, value any, at tree.Path) (_ any, err error) {
	if manifest.IsAsset(value) {
		text, err := manifest.ReadAsset(ctx, at.String(), value)
		return string(text.Content), err
	}
	value = tree.Clone(value)
	for key, child := range tree.Map(value) {
		if tree.Map(value)[key], err = withAssetsRead(ctx, child, at.Field(key)); err != nil {
			return nil, err
		}
	}
	for i, item := range tree.List(value) {
		if tree.List(value)[i], err = withAssetsRead(ctx, item, at.Index(i)); err != nil {
			return nil, err
		}
	}
	return value, nil
}

// asHelmReads returns a copy with every number a float, which is what templates get from a values file.
func asHelmReads(values tree.Object) tree.Object {
	out := tree.Object{}
	maps.Copy(out, tree.CloneObject(values))
	tree.Leaves(values, nil, func(path tree.Path, leaf any) {
		if number, isNumber := tree.Number(leaf); isNumber {
			path.Set(out, number)
		}
	})
	return out
}
