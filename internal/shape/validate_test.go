package shape_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func texts(problems []shape.Problem) []string {
	var out []string
	for _, problem := range problems {
		out = append(out, problem.String())
	}
	return out
}

func TestPruneDropsUnknownFieldsAndNamesTheLikelyOne(t *testing.T) {
	pod := testkit.Object("{metadata: {labels: {any: key}}, spec: {colour: red, unset: null, containers: [{name: web, imagePullPolicyy: Never}]}}")
	require.Empty(t, podField("").Lenient().Prune(pod), "a newer cluster may know these fields")
	require.Equal(t, []string{
		"spec.colour is not a known field",
		`spec.containers[0].imagePullPolicyy is not a known field (did you mean "imagePullPolicy"?)`,
	}, texts(podField("").Prune(pod)))
	require.Equal(t, testkit.Object("{metadata: {labels: {any: key}}, spec: {containers: [{name: web}]}}"), pod)
}

func TestPruneKeepsWhatACRDLeavesOpen(t *testing.T) {
	widget := testkit.CustomType(`
free: {type: object, x-kubernetes-preserve-unknown-fields: true}
map: {type: object, additionalProperties: {type: string}}
embedded: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: object}}}`)
	object := testkit.Object("{kind: Widget, metadata: {name: w}, spec: {free: {a: {b: 1}}, map: {a: b}, embedded: {kind: Pod}, other: 1}}")
	require.Equal(t, []string{"spec.other is not a known field"}, texts(widget.Prune(object)))
}

func TestValidateNamesTheFieldButNeverItsValue(t *testing.T) {
	for _, c := range []struct {
		typ          *shape.Type
		object, want string
	}{
		{secret, "{data: {key: '%not base64'}}", "data.key is not valid base64; encode it"},
		{container, "{image: 1.10}", "image must be a string, not a number; put it in quotes"},
		{container, "{args: text}", "args must be a list, not a string"},
		{container, "{env: [null]}", "env[0] is null; remove the item"},
		{container, "{resources: {limits: {cpu: lots}}}", "resources.limits.cpu is not a quantity; write it like 500m, 2 or 128Mi"},
		{service, "{ports: [{port: 80.5}]}", "ports[0].port must be an integer, not a number"},
		{service, "{ports: [{targetPort: true}]}", "ports[0].targetPort must be an integer or a string, not a boolean"},
	} {
		require.Equal(t, []string{c.want}, texts(c.typ.Validate(testkit.Object(c.object), nil)))
	}
}

func TestValidateAcceptsUnknownsNullsAndWholeFloats(t *testing.T) {
	object := testkit.Object("{image: null, args: UNKNOWN, resources: {limits: {cpu: 0.5}}}")
	object["ports"] = []any{tree.Object{"containerPort": 80.0}}
	require.Empty(t, container.Validate(object, nil))
}

func TestACRDsLimitsHoldForChangedValuesOnly(t *testing.T) {
	for _, c := range []struct{ schema, good, bad, want string }{
		{"{type: string, enum: [a, b]}", "b", "c", `must be one of ["a","b"]`},
		{"{type: integer, minimum: 1}", "1", "0", "must be at least 1"},
		{"{type: number, maximum: 1.5}", "1.5", "2", "must be at most 1.5"},
		{"{type: string, maxLength: 2}", "éé", "abc", "must have at most 2 characters"},
		{"{type: string, pattern: ^a}", "ab", "ba", "must match ^a"},
		{"{type: array, minItems: 2, items: {type: string}}", "[a, UNKNOWN]", "[a]", "must have at least 2 items"},
	} {
		widget, bad := testkit.CustomType("v: "+c.schema), testkit.Object("spec: {v: "+c.bad+"}")
		require.Empty(t, widget.Validate(testkit.With(bad, "spec.v", c.good), nil), c.schema)
		require.Equal(t, []string{"spec.v " + c.want}, texts(widget.Validate(bad, nil)))
		require.Empty(t, widget.Validate(bad, bad), "the server lets an unchanged value pass")
	}
}

func TestMissingReportsRequiredFieldsWithoutADefault(t *testing.T) {
	require.Equal(t, []string{"spec.containers is required"}, texts(podField("").Missing(testkit.Object("spec: {}"))))
	require.Empty(t, podField("").Missing(testkit.Object("spec: UNKNOWN")))
	widget := testkit.CustomType("v: {type: object, required: [a, b], properties: {a: {type: string}, b: {type: string, default: b}}}")
	require.Equal(t, []string{"spec.v.a is required"}, texts(widget.Missing(testkit.Object("spec: {v: {}}"))))
}

func TestKeysAreUnsoundWhenRepeatedOrUnknown(t *testing.T) {
	for object, want := range map[string]bool{
		"env: [{name: A}, {name: B}]": true,
		"env: [{name: A}, {name: A}]": false,
		"env: [{name: UNKNOWN}]":      false,
		"args: [a, a]":                true,
		"ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}]": true,
	} {
		require.Equal(t, want, container.KeysAreSound(testkit.Object(object)), object)
	}
}
