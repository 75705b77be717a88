package ownership_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

var mine, theirs = ownership.OriginOf("provider-1", "urn"), ownership.OriginOf("provider-2", "urn")

func TestAnOriginIsStableAndKeepsStacksApart(t *testing.T) {
	// printf 'provider-1\0urn' | sha256sum. The next release has to know the objects of this one.
	require.Regexp(t, "^pulumi-kubernetes-230d3d99-[0-9a-f]{8}$", mine.NewManager())
	require.NotEqual(t, mine.NewManager(), mine.NewManager())
	require.NotEqual(t, ownership.OriginOf("a", "bc"), ownership.OriginOf("ab", "c"))
	manager := mine.NewManager()
	require.Equal(t, manager, ownership.Claimant(ownership.ClaimOf(manager)))
	for _, name := range []string{manager, mine.Pending(), ownership.ClaimOf(manager)} {
		require.True(t, mine.Names(name), name)
		require.False(t, theirs.Names(name), name)
		require.Equal(t, name == mine.Pending(), ownership.IsPendingMark(name), name)
	}
}

func TestAnObjectIsItsMakersUntilAnotherClaimsIt(t *testing.T) {
	made := tree.Object{"manager": mine.NewManager(), "fieldsV1": testkit.Object("{f:a: {}}")}
	for _, c := range []struct {
		entries []any
		want    ownership.Origin
	}{
		{nil, ""},
		{[]any{ownership.CreatedMark("v1")}, ""},
		{[]any{made}, mine},
		{[]any{ownership.Mark(mine.Pending(), "v1")}, mine},
		{[]any{ownership.Mark(ownership.ClaimOf(theirs.NewManager()), "v1"), made}, theirs},
	} {
		for _, origin := range []ownership.Origin{mine, theirs} {
			require.Equal(t, origin == c.want, origin.Made(ownership.Read(managed(c.entries))), c)
		}
	}
	marks := ownership.Read(managed([]any{made, ownership.Mark(mine.Pending(), "v1")})).Where(ownership.Manager.IsMark)
	require.Equal(t, []string{mine.Pending()}, names(marks))
}

func TestAClaimReplacesTheLastAndTakesDeclaredFieldsFromPulumiOnly(t *testing.T) {
	const before = `
- {manager: pulumi-kubernetes-5678, operation: Apply, fieldsV1: {f:a: {}, f:b: {}}}
- {manager: argocd, operation: Apply, fieldsV1: {f:a: {}}}
- {manager: plumbline-claim-5678, operation: Apply, time: '2026-01-01T00:00:00Z', fieldsV1: {f:plumbline: {}}}`
	for claim, want := range map[string]struct {
		claim   string
		holders []string
	}{
		"":                     {"plumbline-claim-5678", []string{"pulumi-kubernetes-5678", "argocd"}},
		"plumbline-claim-1234": {"plumbline-claim-1234", []string{"argocd"}},
	} {
		transfer := ownership.Transfer{Manager: "pulumi-kubernetes-1234", Applies: true, APIVersion: "v1", Desired: testkit.Object("{a: 1}"), Claim: claim}
		entries, changed, err := read(before).After(transfer)
		require.NoError(t, err)
		require.Equal(t, claim != "", changed)
		after := ownership.Read(managed(entries))
		require.Equal(t, want.claim, after.Claim())
		require.Equal(t, want.holders, names(after.Holding(testkit.Path("a"))))
		require.Equal(t, []string{"pulumi-kubernetes-5678"}, names(after.Holding(testkit.Path("b"))))
	}
}
