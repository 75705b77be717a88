package provider

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestValuesAndTheirSecrecySurviveTheWire(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		doc := state.Document{Object: testkit.Objects().Draw(t, "object")}
		doc.Object["rare"] = testkit.Value("[UNKNOWN, -1, 4294967296, 1.0e+30]")
		var leaves []tree.Path
		tree.Leaves(doc.Object, nil, func(path tree.Path, _ any) { leaves = append(leaves, path) })
		for _, path := range rapid.SliceOfN(rapid.SampledFrom(leaves), 0, 3).Draw(t, "secrets") {
			doc.Secrets = append(doc.Secrets, path[:rapid.IntRange(1, len(path)).Draw(t, "depth")])
		}
		got := decode(encode(doc))
		require.Equal(t, doc.Object, got.Object)
		for _, path := range leaves {
			require.Equal(t, doc.Secrets.Cover(path), got.Secrets.Cover(path), path)
		}
	})
}

func TestTheEnginesSpellingsAreUnderstood(t *testing.T) {
	properties, err := structpb.NewStruct(tree.Object{
		"apiVersion": "v1", "kind": "Secret", "data": sig.UnknownObjectValue, "immutable": sig.UnknownBoolValue, "none": nil,
		"list": []any{80.0, tree.Object{sig.Key: sig.Secret, "value": "x"}},
	})
	require.NoError(t, err)
	doc := decode(properties)
	require.Equal(t, testkit.Object("{apiVersion: v1, kind: Secret, data: UNKNOWN, immutable: UNKNOWN, none: null, list: [80, x]}"), doc.Object)
	for path, secret := range map[string]bool{"data": true, "list[1]": true, "list[0]": false} {
		require.Equal(t, secret, doc.Secrets.Cover(testkit.Path(path)), path)
	}
}

func TestTextThatIsNotUTF8DoesNotLoseTheAnswer(t *testing.T) {
	_, err := proto.Marshal(encode(state.Document{Object: tree.Object{"message": "cut \xe2\x82"}}))
	require.NoError(t, err)
}

func TestIgnoreChangesIsReadAsTheEngineReadsIt(t *testing.T) {
	for _, c := range [][3]string{ // the pattern, a path that it covers, and one that it does not
		{"spec", "spec.replicas", "status"},
		{"spec.containers[*].image", "spec.containers[3].image", "spec.containers[3].name"},
		{"spec.containers[1]", "spec.containers[1].image", "spec.containers[0].image"},
		{`metadata.labels["a.b/c"]`, `metadata.labels["a.b/c"]`, "metadata.labels.a"},
		{`data["0"]`, "data.0", "data[0]"},
		{"data.*", "data.any", "binaryData.any"},
	} {
		patterns, err := parseIgnoreChanges([]string{c[0]})
		require.NoError(t, err)
		require.True(t, patterns.Cover(testkit.Path(c[1])), c)
		require.False(t, patterns.Cover(testkit.Path(c[2])), c)
	}
	patterns, _ := parseIgnoreChanges([]string{""})
	require.False(t, patterns.CoverAll(), "an empty path must not hide every change")
	for _, text := range []string{"spec.containers[", "spec.containers[name=web]", `data["open]`} {
		_, err := parseIgnoreChanges([]string{"spec", text})
		require.ErrorContains(t, err, "ignoreChanges", text)
	}
}

func TestATokenNamesAKindOrItsPatch(t *testing.T) {
	for _, c := range []struct {
		token, inputKind, apiVersion, kind string
		patch                              bool
	}{
		{"core/v1:Pod", "Pod", "v1", "Pod", false},
		{"networking.k8s.io/v1:Ingress", "Ingress", "networking.k8s.io/v1", "Ingress", false},
		{"apps/v1:DeploymentPatch", "Deployment", "apps/v1", "Deployment", true},
		{"core/v1:PodPatch", "", "v1", "Pod", true}, // an import has no inputs
		{"core.example.com/v1:WidgetPatch", "Widget", "core.example.com/v1", "Widget", true},
		{"example.com/v1:JSONPatch", "JSONPatch", "example.com/v1", "JSONPatch", false},
		{"example.com/v1:AllowList", "AllowList", "example.com/v1", "AllowList", false},
	} {
		kind, patch, err := parseToken("kubernetes:"+c.token, tree.Object{"kind": c.inputKind})
		require.NoError(t, err)
		require.Equal(t, schema.FromAPIVersionAndKind(c.apiVersion, c.kind), kind)
		require.Equal(t, c.patch, patch, c)
	}
	for _, token := range []string{"kubernetes:Pod", "kubernetes::Pod", "kubernetes:a/b/c:Pod", "kubernetes:apps/:Deployment", "kubernetes:core/v1:PodList"} {
		_, _, err := parseToken(token, nil)
		require.ErrorContains(t, err, token)
	}
}
