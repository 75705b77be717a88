package manifest

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/testkit"
)

func TestAFieldIsPlacedAtAsMuchOfItsPathAsExists(t *testing.T) {
	o := read(t, file(second+"list:\n- a\n- b: c\n"))[0]
	for path, want := range map[string]string{"metadata.name": "f:4", "list[1].b": "f:7", "list[5]": "f:6", "spec.kind": "f:1"} {
		require.Equal(t, want, o.Where(testkit.Path(path)), path)
	}
}

func TestAKindThatOnlyEndsInListIsAnObject(t *testing.T) {
	for _, rest := range []string{"", "spec: {}, items: []"} {
		require.Len(t, read(t, file("{apiVersion: a.io/v1, kind: AllowList, metadata: {name: a}, "+rest+"}")), 1, rest)
	}
}

func TestAnUnknownIdentityIsNotAMistake(t *testing.T) {
	for _, value := range []string{"UNKNOWN", "[UNKNOWN]", "{kind: List, items: UNKNOWN}", "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: UNKNOWN}}"} {
		_, err := Objects(Given("objs", testkit.Value(value)), nil)
		require.ErrorIs(t, err, ErrUnknown, value)
	}
}

func TestSecretsFollowTheItemsOfAList(t *testing.T) {
	list := testkit.Value("{kind: List, items: [" + firstJSON + "," + firstJSON + ", {apiVersion: v1, kind: Secret, metadata: {name: s}}]}")
	objects, err := Objects(Given("objs", list), testkit.Paths("items[1]"))
	require.NoError(t, err)
	for i, want := range []bool{false, true, true} {
		require.Equal(t, want, objects[i].Secrets.Cover(testkit.Path("data.text")), i)
		require.False(t, objects[i].Secrets.Touch(testkit.Path("metadata.name")), i)
	}
}

// line is an object that takes one line of an array.
func line(apiVersion, kind, metadata string) string {
	return fmt.Sprintf("- {apiVersion: %s, kind: %s, metadata: {%s}}\n", apiVersion, kind, metadata)
}

const widgets = "- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ws}, spec: {group: a.io, scope: Namespaced, names: {kind: W}}}\n"

func TestOnlyNamespacedObjectsWithoutANamespaceGetOne(t *testing.T) {
	objects := read(t, file(line("v1", "Pod", "name: a")+line("v1", "Pod", "name: b, namespace: own")+line("a.io/v1", "W", "name: c")+line("b.io/v1", "W", "name: d")+widgets))
	unknown, err := FillNamespaces(objects, "shop", func(kind schema.GroupVersionKind) (bool, bool, error) {
		return kind.Kind == "Pod", kind.Kind != "W", nil
	})
	require.NoError(t, err)
	require.Equal(t, objects[3:4], unknown)
	for i, want := range []string{"shop/a", "own/b", "shop/c", "d", "ws"} {
		require.Equal(t, want, objects[i].Key().ID())
	}
	_, err = FillNamespaces(objects, "shop", func(schema.GroupVersionKind) (bool, bool, error) { return false, false, errors.New("no answer") })
	require.EqualError(t, err, "f:4: cannot tell whether W d has a namespace: no answer")
}

func needing(name, references string) string {
	return line("v1", "Pod", fmt.Sprintf("name: %s, annotations: {%s: '%s'}", name, dependsOn, references))
}

func TestAnObjectNeedsItsNamespaceItsCRDAndWhatItNames(t *testing.T) {
	needs, err := Dependencies(read(t, file(needing("a", "a.io/namespaces/shop/W/w, /Namespace/shop,")+
		line("a.io/v1", "W", "name: w, namespace: shop")+widgets+line("v1", "Namespace", "name: shop, namespace: shop"))))
	require.NoError(t, err)
	require.Equal(t, [][]int{{1, 3}, {3, 2}, nil, nil}, needs)
}

func TestAnImpossibleOrderIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		needing("a", "/Pod/a"): "f:1: .*circle: Pod a -> Pod a$",
		needing("a", "/Pod/b") + needing("b", "/Pod/c") + needing("c", "/Pod/b"): "f:2: .*circle: Pod b -> Pod c -> Pod b$",
		needing("a", "") + needing("b", "Pod/a"):                                 "f:2: Pod b depends on Pod/a, which is not among",
		line("a.io/v1", "W", "name: w") + line("a.io/v2", "W", "name: w"):        "f:2: W w is also at f:1",
	} {
		_, err := Dependencies(read(t, file(content)))
		require.Regexp(t, want, err)
	}
}

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func TestKustomizeLosesNoDocument(t *testing.T) {
	for form, content := range savedForms {
		for _, name := range []string{"all.yaml", "all.txt"} {
			t.Run(form+" in "+name, func(t *testing.T) {
				text, err := Kustomize(folder(t, map[string]string{"kustomization.yaml": "resources: [" + name + "]", name: content}), KustomizeOptions{})
				require.NoError(t, err)
				require.Equal(t, contents(read(t, file(clean))), contents(read(t, text)))
			})
		}
	}
}

func TestAGeneratorsFileKeepsItsBytes(t *testing.T) {
	const content = "---\r\na: 1\r\n...\r\n"
	text, err := Kustomize(folder(t, map[string]string{
		"kustomization.yaml": "configMapGenerator: [{name: a, files: [a.yaml, key=b.yaml]}]", "a.yaml": content, "b.yaml": content,
	}), KustomizeOptions{})
	require.NoError(t, err)
	require.Equal(t, map[string]any{"a.yaml": content, "key": content}, read(t, text)[0].Object["data"])
}

func TestFetchNamesItsSourceWithoutCredentials(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, err := Fetch(t.Context(), strings.Replace(server.URL, "//", "//me:hunter2@", 1)+"/a.yaml?token=hunter2")
	require.EqualError(t, err, "cannot read "+server.URL+"/a.yaml: the server answered 404 Not Found")
}

// An asset among a chart's values is never parsed, so nothing later would notice.
func TestFetchRefusesALargeFileInsteadOfCuttingIt(t *testing.T) {
	path := filepath.Join(folder(t, map[string]string{"large": ""}), "large")
	require.NoError(t, os.Truncate(path, MaxBytes+2))
	_, err := Fetch(t.Context(), path)
	require.ErrorContains(t, err, "larger than 128 MiB")
}
