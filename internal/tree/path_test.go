package tree_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestAPathIsWrittenByKeyForPeopleAndByPositionForPulumi(t *testing.T) {
	port := tree.Step{IsItem: true, Index: 2, Key: testkit.Object("{protocol: UDP, port: 53}")}
	member := tree.Step{IsItem: true, Index: 1, Member: "keep"}
	for _, c := range []struct {
		path              tree.Path
		named, positional string
	}{
		{tree.Fields("ports").Append(port).Field("name"), "ports[port=53,protocol=UDP].name", "ports[2].name"},
		{tree.Fields("finalizers").Append(member), "finalizers[=keep]", "finalizers[1]"},
		{tree.Fields("args").Index(3), "args[3]", "args[3]"},
		{tree.Fields("data", "app.conf"), `data["app.conf"]`, `data["app.conf"]`},
		{tree.Fields(`a"b`, "0"), `["a\"b"]["0"]`, `["a\"b"]["0"]`},
	} {
		require.Equal(t, c.named, c.path.String())
		require.Equal(t, c.positional, c.path.Positional())
	}
}

func TestSiblingPathsDoNotShareMemory(t *testing.T) {
	parent := append(make(tree.Path, 0, 8), tree.Step{Name: "spec"})
	first, second := parent.Field("a"), parent.Field("b")
	require.Equal(t, "spec.a spec.b", first.String()+" "+second.String())
}

func TestPrefixesGoByWholeSteps(t *testing.T) {
	path := testkit.Path("spec.ports[1].name")
	require.True(t, path.HasPrefix(path))
	require.True(t, path.HasPrefix(testkit.Path("spec.ports[1]")))
	require.False(t, path.HasPrefix(testkit.Path("spec.ports[0]")))
	require.False(t, path.HasPrefix(testkit.Path("spec.port")))
	require.False(t, testkit.Path("spec").HasPrefix(path))
	require.True(t, testkit.Path("spec").Overlaps(path))
	require.Equal(t, "spec.ports", path.UpToList().String())
}

func TestAPathFindsItsValue(t *testing.T) {
	object := testkit.Object(`
ports: [{port: 53, protocol: TCP, id: tcp}, {port: 53, protocol: UDP, id: udp}, {port: 80, id: bare}]
env: [{name: A, value: first}, {name: A, value: last}]
set: [a, b]`)
	for path, want := range map[string]any{
		"ports[port=53,protocol=UDP].id": "udp",
		"ports[port=53,protocol=TCP].id": "tcp",
		"ports[port=80,protocol=''].id":  "bare", // the server omits an empty key
		"ports[port=81].id":              nil,
		"env[name=A].value":              "last", // as a container sees it
		"set[=b]":                        "b",
		"set[0]":                         "a",
		"set[2]":                         nil,
		"set.field":                      nil,
	} {
		require.Equal(t, want, testkit.Path(path).In(object), path)
	}
}

func TestSetCreatesObjectsButNoItems(t *testing.T) {
	for _, c := range []struct{ before, path, after string }{
		{"{}", "a.b", "{a: {b: new}}"},
		{"{l: [{k: 1}, {k: 2}]}", "l[k=2].v", "{l: [{k: 1}, {k: 2, v: new}]}"},
		{"{l: [{k: 1}]}", "l[k=2].v", "{l: [{k: 1}]}"},
		{"{}", "l[0]", "{}"},
		{"{a: text}", "a.b", "{a: text}"},
	} {
		require.Equal(t, testkit.Value(c.after), testkit.Path(c.path).Set(testkit.Value(c.before), "new"), c)
	}
}

func TestDeleteRemovesWhatThePathSelectsAndNoMore(t *testing.T) {
	for _, c := range []struct{ before, path, after string }{
		{"{a: {b: 1, c: 2}}", "a.b", "{a: {c: 2}}"},
		{"{l: [a, a, a]}", "l[0]", "{l: [a, a]}"},
		{"{l: [a, b]}", "l[=a]", "{l: [b]}"},
		{"{l: [{k: 1}, {k: 2}, {k: 1}]}", "l[k=1]", "{l: [{k: 2}]}"},
		{"{l: [a]}", "l[1]", "{l: [a]}"},
		{"{}", "a.b", "{}"},
	} {
		require.Equal(t, testkit.Value(c.after), testkit.Path(c.path).Delete(testkit.Value(c.before)), c)
	}
}

func TestPatternsCoverWhatLiesAtOrBelowAMatch(t *testing.T) {
	patterns := tree.Patterns{
		tree.Pattern(testkit.Path("containers.*.image")), tree.Pattern(testkit.Path("labels")),
		tree.Pattern(testkit.Path("args[1]")), tree.Pattern(testkit.Path("data.*")),
	}
	for path, want := range map[string]bool{
		"containers[3].image": true, "containers[3].name": false, "containers[3]": false,
		"labels": true, "labels.team": true, "annotations": false,
		"args[1]": true, "args[0]": false, "data.key": true, "data": false,
	} {
		require.Equal(t, want, patterns.Cover(testkit.Path(path)), path)
	}
}
