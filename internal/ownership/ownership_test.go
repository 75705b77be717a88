package ownership_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func managed(entries any) tree.Object {
	return tree.Object{"metadata": tree.Object{"managedFields": entries}}
}

func read(entries string) ownership.Ledger {
	return ownership.Read(managed(testkit.Value(entries)), "pulumi-kubernetes-1234")
}

func names(ledger ownership.Ledger) []string {
	var out []string
	for _, manager := range ledger {
		out = append(out, manager.Name)
	}
	return out
}

func TestOursMeansTheStoredManagerAndTheOldUpdateNames(t *testing.T) {
	for entry, want := range map[string]string{
		"{manager: pulumi-kubernetes-1234, operation: Apply}":                  "ours",
		"{manager: pulumi-kubernetes-1234, operation: Update}":                 "ours",
		"{manager: pulumi-kubernetes, operation: Update}":                      "ours",
		"{manager: pulumi-resource-kubernetes, operation: Update}":             "ours",
		"{manager: before-first-apply, operation: Update}":                     "ours",
		"{manager: pulumi-kubernetes-12345, operation: Apply}":                 "other", // a Patch
		"{manager: pulumi-kubernetes, operation: Apply}":                       "other",
		"{manager: pulumi-kubernetes, operation: Update, subresource: status}": "other",
		"{manager: kube-controller-manager, operation: Update}":                "other",
		"{manager: kubectl, operation: Apply}":                                 "by hand",
		"{manager: kubectl-edit, operation: Update}":                           "by hand",
	} {
		manager := read("[" + entry + "]")[0]
		require.Equal(t, want == "ours", manager.Ours, entry)
		require.Equal(t, want == "by hand", manager.ByHand(), entry)
	}
}

func TestHoldersAreFoundByFieldKeyAndMember(t *testing.T) {
	ledger := read(`
- {manager: tcp, fieldsV1: {f:ports: {'k:{"port":53,"protocol":"TCP"}': {.: {}, f:name: {}}}}}
- {manager: udp, fieldsV1: {f:ports: {'k:{"port":53,"protocol":"UDP"}': {f:name: {}}}}}
- {manager: member, fieldsV1: {f:finalizers: {'v:"keep"': {}}, f:args: {}}}
- {manager: garbled, fieldsV1: {f:args: {}, 'k:{': {}}}`)
	for _, c := range []struct {
		path            string
		holding, within []string
	}{
		{"ports", nil, []string{"tcp", "udp"}},
		{"ports[port=53,protocol=TCP]", []string{"tcp"}, []string{"tcp"}},
		{"ports[port=53,protocol=UDP]", nil, []string{"udp"}},
		{"ports[port=53,protocol=UDP].name", []string{"udp"}, []string{"udp"}},
		{"finalizers[=keep]", []string{"member"}, []string{"member"}},
		{"finalizers[=other]", nil, nil},
		{"args", []string{"member"}, []string{"member"}},
	} {
		require.Equal(t, c.holding, names(ledger.Holding(testkit.Path(c.path))), c.path)
		require.Equal(t, c.within, names(ledger.Within(testkit.Path(c.path))), c.path)
	}
}

func TestLatestGoesByTime(t *testing.T) {
	ledger := read("[{manager: new, time: '2026-01-02T00:00:00Z'}, {manager: old, time: '2026-01-01T00:00:00Z'}, {manager: undated}]")
	require.Equal(t, "new", ledger.Latest().Name)
	require.Empty(t, ledger.Ours().Latest().Name)
}
