package shape_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/testkit"
)

const openAPI = `
components:
  schemas:
    Widget:
      type: object
      x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Widget}]
      properties:
        keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a, b]}
        merged: {type: array, x-kubernetes-patch-strategy: merge, x-kubernetes-patch-merge-key: id}
        set: {type: array, x-kubernetes-list-type: set}
        plain: {type: array}
        sealed: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
        growing: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}
        atomic: {allOf: [{$ref: '#/components/schemas/Node'}], x-kubernetes-map-type: atomic}
        granular: {$ref: '#/components/schemas/Node'}
        dangling: {$ref: '#/components/schemas/Nothing'}
    Node:
      type: object
      properties: {port: {x-kubernetes-int-or-string: true}, next: {$ref: '#/components/schemas/Node'}}`

func TestADocumentGivesTheSameTypesFromTheServerAndFromTheCache(t *testing.T) {
	var source any = testkit.Object(openAPI)
	for range 2 {
		text, err := json.Marshal(source)
		require.NoError(t, err)
		document, err := shape.Parse(text)
		require.NoError(t, err)
		source = document

		_, found := document.Kind(schema.FromAPIVersionAndKind("example.com/v2", "Widget"))
		require.False(t, found)
		widget, found := document.Kind(schema.FromAPIVersionAndKind("example.com/v1", "Widget"))
		require.True(t, found)
		require.Equal(t, []string{"a", "b"}, widget.Field("keyed").Keys)
		require.Equal(t, []string{"id"}, widget.Field("merged").Keys)
		require.True(t, widget.Field("set").Set)
		require.False(t, widget.Field("plain").Set)
		require.True(t, widget.Field("sealed").Immutable)
		require.False(t, widget.Field("growing").Immutable)
		require.True(t, widget.Field("atomic").Atomic)
		require.False(t, widget.Field("granular").Atomic)
		require.Equal(t, shape.IntOrString, widget.Field("granular").Field("next").Field("next").Field("port").Kind)
		require.Equal(t, shape.Any, widget.Field("dangling").Kind, "a missing schema degrades, it never fails")
		require.True(t, widget.Field("metadata").Field("finalizers").Set, "every object has the built-in metadata")
	}
}

func TestParseRefusesWhatIsNotJSON(t *testing.T) {
	_, err := shape.Parse([]byte("<html>"))
	require.ErrorContains(t, err, "reading OpenAPI")
}

func TestACRDGivesNoTypeWhereItsSchemaIsAbsentOrUnknown(t *testing.T) {
	crd := testkit.Object(`spec: {versions: [
  {name: v1, schema: {openAPIV3Schema: {type: object}}}, {name: v2}, {name: v3, schema: {openAPIV3Schema: {type: UNKNOWN}}}]}`)
	for version, want := range map[string]bool{"v1": true, "v2": false, "v3": false, "v4": false} {
		_, found := shape.FromCRD(crd, version)
		require.Equal(t, want, found, version)
	}
}

func TestBuiltinScopesAreKnownWithoutACluster(t *testing.T) {
	for kind, want := range map[string][2]bool{
		"Pod": {true, true}, "Namespace": {false, true}, "ClusterRole.rbac.authorization.k8s.io": {false, true},
		"Deployment.extensions": {true, true}, "Widget.example.com": {false, false},
	} {
		namespaced, known := shape.BuiltinScope(schema.ParseGroupKind(kind))
		require.Equal(t, want, [2]bool{namespaced, known}, kind)
	}
	require.True(t, shape.IsBuiltinGroup("networking.k8s.io"))
	require.False(t, shape.IsBuiltinGroup("gateway.networking.k8s.io"))
}
