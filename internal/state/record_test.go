package state_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func document(text string, secrets ...string) state.Document {
	return state.Document{Object: testkit.Object(text), Secrets: testkit.Paths(secrets...)}
}

func encode(r state.Record) state.Document {
	return r.Encode(state.NewRedactor(r.Sent.WithSecretData()))
}

func decode(t require.TestingT, outputs, oldInputs state.Document) state.Record {
	record, err := state.Decode(outputs, oldInputs)
	require.NoError(t, err)
	return record
}

func TestEveryFormatKeepsOpening(t *testing.T) {
	fixture := func(name string) state.Document {
		text, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		return document(string(text))
	}
	outputs := fixture("format2.yaml")
	want := state.Record{
		Object: document(`{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, uid: 6f1c},
			spec: {ports: [{port: 80, protocol: TCP, targetPort: 8080}]}}`),
		Sent:              state.Document{Object: tree.Map(outputs.Object, "__inputs")},
		InitialAPIVersion: "v1", FieldManager: "pulumi-kubernetes-1234", Unfinished: "the wait timed out",
		Cluster: state.Cluster{Identifier: "prod", UID: "9a2b", CA: "c0ffee", Server: "https://cluster.example"},
		Receipt: &plan.Receipt{
			Exceptions: []plan.Exception{{Path: testkit.Path("metadata.labels")}, {Path: testkit.Path("spec.ports[0].targetPort"), Value: int64(8080)}},
			Repaired:   []plan.RepairedField{{Path: "spec.type", Manager: "operator"}},
			Strays:     []string{"metadata.annotations.lost"}, Refreshed: true, Derived: true,
		},
	}
	for _, name := range []string{"format1.yaml", "format2.yaml"} {
		record := decode(t, fixture(name), state.Document{})
		require.Equal(t, want, record, name)
		require.Equal(t, outputs, encode(record), "this release writes format 2")
	}
}

func TestAReceiptThatCannotBeReadIsRefusedWithARemedy(t *testing.T) {
	for receipt, remedy := range map[string]string{
		"{format: 3, exceptions: reshaped}": "upgrade the plugin",
		"{format: 1, exceptions: damaged}":  "pulumi stack export",
	} {
		_, err := state.Decode(document("__plumbline: "+receipt), state.Document{})
		require.ErrorContains(t, err, remedy)
	}
}

func TestALaterReleaseMayAddToAFormat(t *testing.T) {
	require.True(t, decode(t, document("__plumbline: {format: 1, refreshed: true, novelty: 1}"), state.Document{}).Receipt.Refreshed)
}

func TestWhatWasLastSentDependsOnWhoWroteLast(t *testing.T) {
	official, old := document("__inputs: {from: outputs}"), document("from: engine")
	require.Nil(t, decode(t, official, old).Receipt)
	require.Equal(t, old, decode(t, official, old).Sent, "its failed update leaves __inputs ahead")
	require.Equal(t, document("from: outputs"), decode(t, official, state.Document{}).Sent)
	require.Equal(t, document("from: outputs"), decode(t, document("{__inputs: {from: outputs}, __plumbline: {format: 1}}"), old).Sent)
}

func TestExtensionKeysAreStoredWithUnderscores(t *testing.T) {
	crd := document("{versions: [{x-kubernetes-list-type: set, x-other: 1}]}")
	outputs := encode(state.Record{Object: crd, Sent: crd}).Object
	want := testkit.Value("[{x_kubernetes_list_type: set, x-other: 1}]")
	require.Equal(t, want, outputs["versions"])
	require.Equal(t, want, tree.Get(outputs, "__inputs", "versions"))
	require.Equal(t, "x_other", state.DashedKey("x_other"))
}

func TestManagedFieldsAndLastAppliedAreNotStored(t *testing.T) {
	const live = "metadata: {name: a, managedFields: [{}], annotations: {" + plan.LastApplied + ": copy}}"
	record := state.Record{Object: document(live)}
	require.Equal(t, tree.Object{"name": "a"}, encode(record).Object["metadata"])
	require.Equal(t, document(live), record.Object, "the caller still needs them")
}

func TestARecordSurvivesEncodingWithItsSecretsMarked(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		object, sent := testkit.Objects().Draw(t, "object"), testkit.Objects().Draw(t, "sent")
		record := state.Record{Object: state.Document{Object: object}, Sent: state.Document{Object: sent}, Receipt: &plan.Receipt{}}
		word := rapid.StringMatching(`[a-z0-9:/-]{0,3}`)
		record.Cluster = state.Cluster{
			Server: word.Draw(t, "server"), UID: word.Draw(t, "uid"), CA: word.Draw(t, "ca"), Identifier: rapid.StringMatching(`[a ]{0,4}`).Draw(t, "identifier"),
		}
		for _, name := range tree.Keys(sent) {
			// A field named "0" must not come back as an index.
			record.Receipt.Exceptions = append(record.Receipt.Exceptions, plan.Exception{Path: tree.Fields(name, "0").Index(1), Value: sent[name]})
			if rapid.Bool().Draw(t, "secret") {
				record.Sent.Secrets = append(record.Sent.Secrets, tree.Fields(name))
			}
		}
		decoded := decode(t, encode(record), state.Document{})
		require.Equal(t, object, decoded.Object.Object)
		require.Equal(t, sent, decoded.Sent.Object)
		require.Equal(t, record.Receipt, decoded.Receipt)
		require.Equal(t, record.Cluster, decoded.Cluster)
		require.ElementsMatch(t, record.Sent.Secrets, decoded.Sent.Secrets)
		for _, path := range record.Sent.Secrets {
			require.True(t, decoded.Object.Secrets.Cover(path), path)
		}
	})
}
