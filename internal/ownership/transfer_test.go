package ownership_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestATransferFoldsOurEntriesIntoOne(t *testing.T) {
	const (
		applier = "manager: pulumi-kubernetes-1234, operation: Apply, apiVersion: v1, fieldsType: FieldsV1"
		updater = "manager: pulumi-kubernetes, operation: Update, apiVersion: v1, fieldsType: FieldsV1"
		patch   = "manager: pulumi-kubernetes-5678, operation: Apply"
	)
	for name, c := range map[string]struct {
		before, after string
		clientSide    bool
		seize         []string
	}{
		"nothing changes once it is done": {
			before: "[{" + patch + ", fieldsV1: {f:c: {}}}, {" + applier + ", time: '2026-01-01T00:00:00Z', fieldsV1: {f:a: {}}}]",
			after:  "[{" + patch + ", fieldsV1: {f:c: {}}}, {" + applier + ", time: '2026-01-01T00:00:00Z', fieldsV1: {f:a: {}}}]",
		},
		"from client-side to server-side": {
			before: "[{" + updater + ", fieldsV1: {f:a: {}}}, {" + applier + ", fieldsV1: {f:b: {}}}]",
			after:  "[{" + applier + ", fieldsV1: {f:a: {}, f:b: {}}}]",
		},
		"from server-side to client-side": {
			before: "[{" + applier + ", fieldsV1: {f:a: {}}}]", clientSide: true,
			after: "[{" + updater + ", fieldsV1: {f:a: {}}}]",
		},
		"what is not sent is given up, so that an apply keeps it": {
			before: "[{" + applier + `, fieldsV1: {f:c: {}, f:list: {'k:{"id":1}': {}, 'k:{"id":2}': {}}}}]`,
			after:  "[{" + applier + `, fieldsV1: {f:list: {'k:{"id":1}': {}}}}]`,
		},
		"what is seized is ours alone, so that an apply removes it": {
			before: "[{manager: kubectl, fieldsV1: {f:c: {f:inner: {}}, f:d: {}}}, {" + applier + ", fieldsV1: {f:a: {}}}]", seize: []string{"c"},
			after: "[{manager: kubectl, fieldsV1: {f:d: {}}}, {" + applier + ", fieldsV1: {f:a: {}, f:c: {}}}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			transfer := ownership.Transfer{
				Manager: "pulumi-kubernetes-1234", Applies: !c.clientSide, APIVersion: "v1",
				Desired: testkit.Object("{a: 1, b: 2, list: [{id: 1}]}"), Seize: testkit.Paths(c.seize...),
			}
			if c.clientSide {
				transfer.Manager = ownership.ClientSideManager
			}
			object := managed(testkit.Value(c.before))
			entries, changed, err := ownership.Read(object, "pulumi-kubernetes-1234").After(transfer)
			require.NoError(t, err)
			require.Equal(t, testkit.Value(c.after), entries)
			require.Equal(t, c.before != c.after, changed)
			require.Equal(t, testkit.Value(c.before), tree.Get(object, "metadata", "managedFields"), "the live object is only read")
		})
	}
}
