package state_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/testkit"
)

func TestTheOfficialProvidersLastAttemptCountsAsSentOnlyIfItLanded(t *testing.T) {
	for name, c := range map[string]struct{ attempted, engines, live, want string }{
		"the write failed":            {"{a: 2}", "{a: 1}", "{a: 1}", "{a: 1}"},
		"only the wait failed":        {"{a: 2}", "{a: 1}", "{a: 2, default: 0}", "{a: 2}"},
		"a removal failed":            {"{a: 1}", "{a: 1, b: 1}", "{a: 1, b: 1}", "{a: 1, b: 1}"},
		"a removal landed":            {"{a: 1}", "{a: 1, b: 1}", "{a: 1}", "{a: 1}"},
		"one value matches by chance": {"{a: 2, b: 2}", "{a: 1, b: 1}", "{a: 2, b: 1}", "{a: 1, b: 1}"},
	} {
		outputs := document("{spec: " + c.live + ", __inputs: {spec: " + c.attempted + "}}")
		require.Equal(t, testkit.Value(c.want), decode(t, outputs, document("{spec: "+c.engines+"}")).Sent.Object["spec"], name)
	}
	require.Equal(t, document("{a: 1}"), decode(t, document("{a: 2}"), document("{a: 1}")).Sent, "old state has no __inputs")
	require.Equal(t, document("{a: 1}"), decode(t, document("{a: 2, __inputs: {a: 1}}"), state.Document{}).Sent, "old engines send no inputs")
}

func TestTheOldestStateOpensWithItsSecrets(t *testing.T) {
	record := decode(t, document("{inputs: {kind: Widget, key: a}, live: {kind: Widget, key: b}}", "inputs.key", "live"), state.Document{})
	require.Equal(t, testkit.Object("{kind: Widget, key: a}"), record.Sent.Object)
	require.Equal(t, testkit.Object("{kind: Widget, key: b}"), record.Object.Object)
	require.True(t, record.Sent.Secrets.Cover(testkit.Path("key")) && record.Object.Secrets.Cover(testkit.Path("key")))
	require.Nil(t, record.Receipt)

	const lookalike = "{kind: Widget, inputs: {a: 1}, live: {a: 2}}"
	require.Equal(t, testkit.Object(lookalike), decode(t, document(lookalike), state.Document{}).Object.Object)
}

func TestVersion3sStringDataIsReadAsSecretData(t *testing.T) {
	const inputs = "{apiVersion: v1, kind: Secret, stringData: {a: x}}"
	sent := decode(t, document("{apiVersion: v1, kind: Secret, data: {a: eA==}, __inputs: "+inputs+"}"), document(inputs)).Sent
	require.Equal(t, testkit.Object("{apiVersion: v1, kind: Secret, data: {a: eA==}}"), sent.Object)
	require.True(t, sent.Secrets.Cover(testkit.Path("data.a")))
}

func TestInputsAreNormalisedAsTheOfficialProviderStoresThem(t *testing.T) {
	const secret, crd = "apiVersion: v1, kind: Secret", "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition"
	for _, c := range [][3]string{
		{secret, "data: {a: b2xk, b: eQ==}, stringData: {a: x, c: ''}", "data: {a: eA==, b: eQ==, c: ''}"},
		{secret, "stringData: {a: UNKNOWN, b: null}", "data: {a: UNKNOWN}"},
		{secret, "data: {a: eA==}, stringData: UNKNOWN", "data: UNKNOWN"},
		{secret, "data: UNKNOWN, stringData: {a: x}", "data: UNKNOWN"},
		{secret, "stringData: {}", ""},
		{secret, "stringData: {port: 80}", "stringData: {port: 80}"}, // for validation to name
		{"apiVersion: example.com/v1, kind: Secret", "stringData: {a: x}, status: {}", "stringData: {a: x}, status: {}"},
		{crd, "spec: {group: g, preserveUnknownFields: false}, status: {}", "spec: {group: g}"},
		{crd, "spec: {preserveUnknownFields: true}", "spec: {preserveUnknownFields: true}"},
		{"kind: Pod", "metadata: {name: it, uid: u, generation: 1, resourceVersion: '1', creationTimestamp: null, managedFields: []}", "metadata: {name: it}"},
	} {
		object := testkit.Object("{" + c[0] + ", " + c[1] + "}")
		state.Normalise(object)
		require.Equal(t, testkit.Object("{"+c[0]+", "+c[2]+"}"), object, c)
	}
}
