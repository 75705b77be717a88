package manifest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

const (
	first      = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    é😀\n    ...\n"
	second     = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n"
	clean      = first + "---\n" + second
	firstJSON  = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"text": "é😀\n...\n"}}`
	secondJSON = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`
)

func file(content string) Text { return Text{Name: "f", Content: []byte(content)} }

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func read(t testing.TB, text Text) []Object {
	t.Helper()
	objects, err := Read(text, func(warning string) { t.Error(warning) })
	require.NoError(t, err)
	return objects
}

func contents(objects []Object) (all []tree.Object) {
	for _, o := range objects {
		all = append(all, o.Object)
	}
	return all
}

// savedForms are those that kustomize must read too.
var savedForms = map[string]string{
	"BOM":              "\uFEFF" + clean,
	"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
	"CR and dots":      strings.ReplaceAll(first+"...\n"+second, "\n", "\r"),
	"UTF-16 with CRLF": utf16(unicode.LittleEndian, strings.ReplaceAll(clean, "\n", "\r\n")),
	"UTF-16 BE":        utf16(unicode.BigEndian, clean),
	"bare dots":        first + "...\n" + second + "... # end",
	"joined files":     "\uFEFF" + first + "\uFEFF---\n\uFEFF" + second,
	"empty documents":  "# title\n---\n---\n" + first + "--- # next\n# nothing\n---\n" + second + "---",
	"JSON lines":       firstJSON + "\n" + secondJSON,
	"JSON documents":   firstJSON + "\n---\n" + secondJSON,
	"List":             "apiVersion: v1\nkind: List\nitems:\n- " + firstJSON + "\n- " + secondJSON,
}

func TestFilesAsPeopleSaveThemGiveTheSameObjects(t *testing.T) {
	want := []tree.Object{testkit.Object(first), testkit.Object(second)}
	for _, forms := range []map[string]string{savedForms, {
		"directives":     "%YAML 1.2\n---\n" + first + "...\n%YAML 1.2\n---\n" + second,
		"JSON array":     "\uFEFF[\n\t" + firstJSON + ",\n\t" + secondJSON + "\n]",
		"surrogate pair": strings.ReplaceAll(firstJSON, "😀", `\ud83d\ude00`) + secondJSON,
		"anchors":        "- {<<: &base {apiVersion: core/v1, kind: ConfigMap, metadata: {name: b}}, metadata: {name: a}, data: {text: \"é😀\\n...\\n\"}}\n- *base",
		"nested lists":   "{kind: List, items: [{kind: List, items: null}, {kind: ConfigMapList, items: [" + firstJSON + "]}, [" + secondJSON + "]]}",
		"a served list":  first + "---\n{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: b}}]}",
	}} {
		for name, content := range forms {
			t.Run(name, func(t *testing.T) { require.Equal(t, want, contents(read(t, file(content)))) })
		}
	}
}

func TestWhatIsWrongGetsFileLineAndCause(t *testing.T) {
	// Each follows a good document of five lines, and has much after it.
	for content, want := range map[string]string{
		"a:\n\tb: c":                           "f:7: .*tab",
		"a:\n  b: c\n\n\n\td: e":               "f:10: .*tab",
		"a:\n  b: 1\n  c: 2\n d: 3":            "f:9: not valid YAML",
		"a:\n  - b\n  - c\n  d: e":             "f:9: not valid YAML",
		"a: 1\nb: 'open\nc: 2":                 "f:7: .*quote is not closed",
		"a: 1\nb: c: d":                        "f:7: .*mapping values",
		"a: 1\nb: *typo":                       "f:7: .*unknown anchor 'typo'",
		"a: 1\nb: \x1b[0m":                     "f:7: .*control characters",
		"a:\u00a0b\nc: d":                      "f:7: .*line 6 has a no-break space",
		"```yaml":                              "f:6: .*Markdown fence",
		"{\n// c\n\"a\": 1}":                   "f:7: .*has a comment",
		"a: caf\xe9":                           "f:6: this is not UTF-8",
		"a\x00:\x00":                           "f:6: this is not UTF-8",
		second + second:                        `f:10: the key "apiVersion" is also on line 6.*---`,
		"a: 1\n<<: {a: 2}":                     `f:7: << brings another value for the key "a"`,
		"<<: text":                             "f:6: << takes a mapping",
		"a: {{ .Values.a }}":                   "f:6: .*render it first",
		"a: !Ref b":                            "f:6: .*tag !Ref",
		"a: !!binary /w==":                     "f:6: .*not text",
		"a: .nan":                              "f:6: .*not a finite number",
		"a: 9007199254740993":                  `f:6: the number at "a" is too large`,
		"a: -99999999999999999999":             "f:6: .*too large",
		"just words":                           "f:6: this is not a Kubernetes object",
		"a: 1\n---\nb: 2":                      "f:6: .*no apiVersion\nf:8: .*no apiVersion",
		"apiVersion: v1\nkind: Pod":            "f:6: .*no metadata.name",
		second + "  namespace: 2024":           "f:10: metadata.namespace must be a string",
		"kind: List\nItems: [{}]":              "f:6: a List must have items",
		"kind: List\nitems: {a: b}":            "f:7: a List must have items",
		"kind: List\nitems:\n- {}\n- kind: A":  "f:9: .*no apiVersion",
		strings.Replace(second, "v1", "a/", 1): "f:6: apiVersion must be like",
		"apiVersion: v1\nmetadata: {generateName: a, annotations: {helm.sh/hook: test}}": "f:6: .*no kind",
	} {
		t.Run(content, func(t *testing.T) {
			_, err := Read(file(second+"---\n"+content+strings.Repeat("\n---\n"+second, 20)), nil)
			require.Regexp(t, "^"+want, err)
		})
	}
}

func TestBrokenJSONIsExplainedAsJSON(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\t\"a\": 1,\n\t\"b\": 2\n\t\"c\": 3\n}":      "f:4: not valid JSON",
		secondJSON + "\n" + secondJSON + "\n{\"a\" 1}\n": "f:3: not valid JSON",
		secondJSON + "\n{\"a\":\n":                       "f:2: not valid JSON",
		secondJSON + "\n---\na: b: c":                    "f:3: not valid YAML",
		"{\"a\": 1,\n\"a\": 2}":                          `f:2: the key "a" is also on line 1`,
		"{\"a\":\n9007199254740993}":                     "f:2: the number",
	} {
		_, err := Parse(file(content), nil)
		require.ErrorContains(t, err, want, content)
	}
}

func TestASurprisingKeyIsReadAsKubectlReadsItWithAWarning(t *testing.T) {
	for _, content := range []string{"a: 1\na: 2", "a: 1\n<<: {a: 2}", "a: 1\non: 2", "a: 1\n1.10: 2", "a: 1\n010: 2"} {
		var warnings []string
		documents, err := Parse(Text{"f", []byte(content), true}, func(w string) { warnings = append(warnings, w) })
		require.NoError(t, err)
		requireKubectlAgrees(t, content, documents[0].Value)
		require.Len(t, warnings, 1, content)
		require.Contains(t, warnings[0], "f:2: ")
	}
}

func requireKubectlAgrees(t require.TestingT, content string, got any) {
	var want any
	require.NoError(t, yaml.Unmarshal([]byte(content), &want), content)
	require.True(t, tree.Equal(want, got), "%q: kubectl reads %#v, not %#v", content, want, got)
}

func TestScalarsAreReadAsKubectlReadsThem(t *testing.T) {
	for scalar := range strings.SplitSeq(`y|N|on|OFF|oN|"yes"|!!str no|True|~|Null||0644|0o17|089|0x1F|0b11|1_000|+1|1.10|1e3|.5|1.|12:30|`+
		`2024-01-02|2024-01-02T03:04:05Z|1.2.3|500m|9007199254740992|!!float 1|!!binary aGk=|<<|=|{80: a, true: b, 9007199254740993: c}|{<<: [{a: 1}, {a: 2, b: 2}], b: 3}`, "|") {
		documents, err := Parse(file("a: "+scalar), nil)
		require.NoError(t, err, scalar)
		requireKubectlAgrees(t, "a: "+scalar, documents[0].Value)
	}
}

func TestEveryDocumentArrivesHoweverTheyAreJoined(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		want, content := rapid.SliceOfN(testkit.Objects(), 1, 5).Draw(t, "documents"), ""
		for _, value := range want {
			text, err := rapid.SampledFrom([]func(any) ([]byte, error){yaml.Marshal, json.Marshal}).Draw(t, "format")(value)
			require.NoError(t, err)
			content += string(text) + "\n" + rapid.SampledFrom([]string{"---", "...", "...\n---", "--- # c", "... \n# c", "---\n---"}).Draw(t, "mark") + "\n"
		}
		documents, err := Parse(file(strings.ReplaceAll(content, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline"))), nil)
		require.NoError(t, err)
		require.Len(t, documents, len(want))
		for i := range want {
			require.Equal(t, want[i], documents[i].Value)
		}
	})
}

func TestInputBeyondTheLimitsIsRefused(t *testing.T) {
	bomb := func(seed string, levels int) string {
		text := "a0: &a0 " + seed + "\n"
		for i := range levels {
			text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
		}
		return text
	}
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	long := strings.Repeat("x", 100_000)
	for name, c := range map[string][2]string{
		"many values":   {bomb("x", 30), "aliases expand"},
		"a long string": {bomb("["+long+"]", 4), "aliases expand"},
		"a long key":    {bomb("{? "+long+": x}", 4), "aliases expand"},
		"itself":        {"&a [*a, *a]", "nested more than"},
		"deep JSON":     {nested(1_000_000), "nested more than"},
		"deep YAML":     {"a: " + nested(MaxDepth+1), "nested more than"},
		"deeper YAML":   {"a: " + nested(1_000_000), "depth"},
	} {
		_, err := Parse(file(c[0]), nil)
		require.Regexp(t, `^f:\d+: .*`+c[1], err, name)
	}
	_, err := Parse(Text{Name: "f", Content: make([]byte, MaxBytes+1)}, nil)
	require.ErrorContains(t, err, "f is larger than 128 MiB")
	_, err = Parse(file(bomb(nested(MaxDepth-10), 2)), nil)
	require.NoError(t, err)
}

// bundle is 20 MB of CRDs, which like real ones are mostly descriptions.
func bundle() (text Text, count int) {
	var crd strings.Builder
	crd.WriteString("---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a\nspec:\n  properties:\n")
	for i := range 500 {
		fmt.Fprintf(&crd, "    field%d:\n      type: string\n      description: |-\n%s", i, strings.Repeat("        "+strings.Repeat("some words ", 7)+"\n", 4))
	}
	count = 20<<20/crd.Len() + 1
	return file(strings.Repeat(crd.String(), count)), count
}

func TestABundleOf20MBParses(t *testing.T) {
	text, count := bundle()
	require.Len(t, read(t, text), count)
}

func BenchmarkABundleOf20MB(b *testing.B) {
	text, _ := bundle()
	b.SetBytes(int64(len(text.Content)))
	for b.Loop() {
		read(b, text)
	}
}

var (
	placed = regexp.MustCompile(`^f:[1-9]\d*: `)
	// The oracle reads one document, and knows nothing of directives or of files that were joined.
	// Our parser does not report the bare tag "!", with which nobody writes a string.
	beyondTheOracle = regexp.MustCompile("---|\\.\\.\\.|%YAML|\uFEFF|\uFFFD|!($|[^!a-z])")
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{clean, firstJSON, savedForms["UTF-16 BE"], savedForms["List"], "a: &a {b: [on, 0x1F, 1e3, ~]}\nc: {<<: *a, 1: !!str 2}", "? a\n: >-\n  b\n\n  'c'\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if objects, err := Read(file(content), nil); err == nil {
			_, _ = Dependencies(objects)
		}
		documents, err := Parse(file(content), nil)
		if err != nil {
			require.Regexp(t, placed, err)
			return
		}
		var want any
		if len(documents) > 1 || beyondTheOracle.MatchString(content) || yaml.Unmarshal([]byte(content), &want) != nil {
			return
		}
		requireKubectlAgrees(t, content, append(documents, Document{})[0].Value)
	})
}
