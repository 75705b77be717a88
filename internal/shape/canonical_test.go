package shape_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func podField(path string) *shape.Type { return testkit.Type("v1", "Pod", path) }

var (
	container = podField("spec.containers[0]")
	service   = testkit.Type("v1", "Service", "spec")
	secret    = testkit.Type("v1", "Secret", "")
)

func TestCanonicalFormIsTheServersSpelling(t *testing.T) {
	for name, c := range map[string]struct {
		typ         *shape.Type
		given, want string
	}{
		"quantities": {
			container.Field("resources").Field("limits"),
			"{a: 0.5, b: 1000m, c: 2048Mi, d: 2}", "{a: 500m, b: '1', c: 2Gi, d: '2'}",
		},
		"base64 ending in a newline":      {secret, `{data: {k: "aGk=\n"}}`, "{data: {k: aGk=}}"},
		"a null means absent":             {container, "{name: web, image: null}", "{name: web}"},
		"a null may be a value":           {shape.Schemaless(), "{spec: {a: null}}", "{spec: {a: null}}"},
		"a key's default is spelled out":  {service, "{ports: [{port: 80}]}", "{ports: [{port: 80, protocol: TCP}]}"},
		"an empty value stays declared":   {container, "{args: [], workingDir: ''}", "{args: [], workingDir: ''}"},
		"a string is not a quantity":      {container, "{image: 1000m}", "{image: 1000m}"},
		"what cannot be read is left":     {secret, "{data: {a: '%', b: UNKNOWN}}", "{data: {a: '%', b: UNKNOWN}}"},
		"an unknown key takes no default": {service, "{ports: [{port: 80, protocol: UNKNOWN}]}", "{ports: [{port: 80, protocol: UNKNOWN}]}"},
	} {
		t.Run(name, func(t *testing.T) {
			given := testkit.Value(c.given)
			require.Equal(t, testkit.Value(c.want), c.typ.Canonical(given))
			require.Equal(t, testkit.Value(c.given), given)
		})
	}
}

func TestRespellKeepsTheKeysThatTheUserWrote(t *testing.T) {
	given := testkit.Object("{image: null, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}}}")
	require.Equal(t, testkit.With(given, "resources.limits.cpu", "500m"), container.Respell(given))
}

func TestEqualMeansTheSameToTheServer(t *testing.T) {
	for name, c := range map[string]struct {
		typ  *shape.Type
		a, b string
		want bool
	}{
		"quantities by amount":            {container, "{resources: {limits: {memory: 1Ki}}}", "{resources: {limits: {memory: 1024}}}", true},
		"different amounts":               {container, "{resources: {limits: {memory: 1Ki}}}", "{resources: {limits: {memory: 1k}}}", false},
		"empty values that are dropped":   {container, "{args: [], workingDir: '', tty: false, resources: {limits: {}}}", "{}", true},
		"a zero that is kept":             {testkit.Type("apps/v1", "Deployment", "spec"), "{replicas: 0}", "{}", false},
		"a false that is kept":            {podField("spec"), "{automountServiceAccountToken: false}", "{}", false},
		"an empty object that is kept":    {podField("spec.volumes[0]"), "{emptyDir: {}}", "{}", false},
		"an empty label":                  {podField("metadata"), "{labels: {a: ''}}", "{labels: {}}", false},
		"an empty list without a schema":  {shape.Schemaless(), "{spec: {a: []}}", "{spec: {}}", false},
		"a number and a name for a port":  {service, "{ports: [{port: 80, targetPort: 80}]}", "{ports: [{port: 80, targetPort: '80'}]}", false},
		"keyed items in any order":        {service, "{ports: [{port: 1}, {port: 2}]}", "{ports: [{port: 2}, {port: 1}]}", true},
		"ports by protocol too":           {service, "{ports: [{port: 53, protocol: TCP}]}", "{ports: [{port: 53, protocol: UDP}]}", false},
		"sets in any order":               {podField("metadata"), "{finalizers: [a, b]}", "{finalizers: [b, a]}", true},
		"atomic lists in order":           {container, "{args: [a, b]}", "{args: [b, a]}", false},
		"init containers in order":        {podField("spec.initContainers"), "[{name: a}, {name: b}]", "[{name: b}, {name: a}]", false},
		"independent variables":           {container.Field("env"), "[{name: A}, {name: B}]", "[{name: B}, {name: A}]", true},
		"variables that refer to another": {container.Field("env"), "[{name: A}, {name: B, value: $(A)}]", "[{name: B, value: $(A)}, {name: A}]", false},
		"a repeated key":                  {container.Field("env"), "[{name: A}, {name: A}]", "[{name: A}, {name: B}]", false},
		"unknowns":                        {container, "{image: UNKNOWN}", "{image: UNKNOWN}", false},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := c.typ.Canonical(testkit.Value(c.a)), c.typ.Canonical(testkit.Value(c.b))
			require.Equal(t, c.want, c.typ.Equal(a, b))
			require.Equal(t, c.want, c.typ.Equal(b, a))
		})
	}
}

func TestCoversAllowsFurtherFieldsButNoFurtherItems(t *testing.T) {
	want := testkit.Value("{ports: [{port: 80}]}")
	defaulted := testkit.Value("{type: ClusterIP, ports: [{port: 80, protocol: TCP, targetPort: 80}]}")
	require.True(t, service.Covers(defaulted, service.Canonical(want)))
	require.False(t, service.Covers(service.Canonical(want), defaulted))
	require.False(t, service.Covers(service.Canonical(testkit.Value("{ports: [{port: 80}, {port: 81}]}")), service.Canonical(want)))
}

func TestExceedsComparesAmounts(t *testing.T) {
	size := testkit.Type("v1", "PersistentVolumeClaim", "spec.resources.requests.storage")
	require.True(t, size.Exceeds("1Gi", "900Mi"))
	require.False(t, size.Exceeds("1Gi", "1024Mi"))
	require.False(t, size.Exceeds("1Gi", tree.Unknown{}))
}

func TestCanonicalFormKeepsAQuantitysAmountAndIsFinal(t *testing.T) {
	quantity := podField("spec.overhead.cpu")
	testkit.Check(t, func(t *rapid.T) {
		given := rapid.StringMatching(`[0-9]{1,4}(\.[0-9]{1,3})?(m|k|M|Ki|Mi|Gi|e3)?`).Draw(t, "quantity")
		canonical := quantity.Canonical(given)
		require.True(t, quantity.Equal(given, canonical))
		require.Equal(t, canonical, quantity.Canonical(canonical))
	})
}

func TestWithoutASchemaComparisonIsLiteral(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		a, b := testkit.Objects().Draw(t, "a"), testkit.Objects().Draw(t, "b")
		require.Equal(t, a, shape.Untyped.Canonical(a))
		require.True(t, shape.Untyped.Equal(a, a))
		require.Equal(t, tree.Equal(a, b), shape.Untyped.Equal(a, b))
	})
}
