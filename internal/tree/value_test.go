package tree_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestEqualIsLiteralExceptForNumbers(t *testing.T) {
	require.True(t, tree.Equal(int64(3), 3.0), "Pulumi stores every number as a float")
	for _, pair := range [][2]string{
		{"1", "'1'"}, {"0", "false"}, {"[]", "{}"}, {"[]", "null"}, {"{a: null}", "{}"}, {"[1, 2]", "[2, 1]"},
		{"UNKNOWN", "UNKNOWN"}, {"{a: [UNKNOWN]}", "{a: [UNKNOWN]}"},
	} {
		a, b := testkit.Value(pair[0]), testkit.Value(pair[1])
		require.False(t, tree.Equal(a, b) || tree.Equal(b, a), pair)
	}
}

func TestOnlyEmptyValuesAreZero(t *testing.T) {
	for _, v := range tree.List(testkit.Value("[null, false, 0, '', [], {}]")) {
		require.True(t, tree.IsZero(v), "%#v", v)
	}
	for _, v := range tree.List(testkit.Value("[true, 0.5, '0', [null], {a: null}, UNKNOWN]")) {
		require.False(t, tree.IsZero(v), "%#v", v)
	}
}

func TestAnUnknownIsFoundAtAnyDepth(t *testing.T) {
	nested := testkit.Value("{a: [1, {b: UNKNOWN}]}")
	require.True(t, tree.HasUnknown(nested))
	require.False(t, tree.IsUnknown(nested))
	require.False(t, tree.HasUnknown(testkit.Value("{a: [1, {b: null}]}")))
}

func TestGettersYieldNothingForAnotherShape(t *testing.T) {
	v := testkit.Value("{a: {b: text}}")
	require.Equal(t, "text", tree.String(v, "a", "b"))
	require.Empty(t, tree.String(v, "a"))
	require.Nil(t, tree.Get(v, "a", "b", "c"))
	require.Nil(t, tree.Map(v, "a", "b"))
	require.Nil(t, tree.List(v, "a"))
}

func TestKeysAreSortedAndDistinct(t *testing.T) {
	require.Equal(t, []string{"a", "b", "c"}, tree.Keys(testkit.Object("{c: 1, a: 1}"), nil, testkit.Object("{b: 1, a: 1}")))
}

func TestACloneIsEqualAndSharesNothing(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		original := testkit.Objects().Draw(t, "original")
		clone := tree.CloneObject(original)
		require.Equal(t, original, clone)
		require.True(t, tree.Equal(original, clone))
		tree.Leaves(original, nil, func(path tree.Path, leaf any) {
			path.Set(clone, "changed")
			require.Equal(t, "changed", path.In(clone))
			require.Equal(t, leaf, path.In(original))
			require.False(t, tree.Equal(original, clone))
		})
	})
}
