package ready

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

var widget = object("Widget.example.com", `status: {observedGeneration: 2, phase: Running, size: 3000000, ratio: 0.5, up: false,
	odd: '{a}=b', blank: '', ports: [{port: 80}, {port: 443}], conditions: [{type: Ready, status: 'True'}, {type: Degraded, status: 'False'}]}`)

func waitFor(t require.TestingT, annotation string, o tree.Object) Verdict {
	rule, err := WaitFor(schema.FromAPIVersionAndKind(tree.String(o, "apiVersion"), tree.String(o, "kind")).GroupKind(), annotation)
	require.NoError(t, err, annotation)
	return rule.Judge(Reading{Object: o})
}

func TestWaitForHoldsOnlyOnThePresentGeneration(t *testing.T) {
	for want, annotations := range map[string][]string{
		"ready": {
			"condition=Ready", " condition=ready=TRUE\n", "condition=Degraded=false",
			"jsonpath={.status.phase}=Running", "jsonpath={$.status.phase}", "jsonpath={.status.ports}", "jsonpath={.status.up}",
			"jsonpath={.status.size}=3000000", "jsonpath={.status.ratio}=0.5", "jsonpath={.status.up}=false", "jsonpath={.status.blank}=",
			"jsonpath={.status.odd}={a}=b", "jsonpath={.status.ports[*].port}=80", "jsonpath={.status.ports[?@.port > 80].port}=443",
			`jsonpath={.status.conditions[?(@.type=="Ready")].status}=True`, `jsonpath={.status[?@ == "{a}=b"]}`,
			`["condition=Ready", "jsonpath={.status.phase}=Running"]`,
		},
		"waits": {
			"condition=Degraded", "condition=Absent", "condition=Absent=False", "jsonpath={.status.url}", "jsonpath={.status.phase}=running",
			"jsonpath={.status.phase}=", "jsonpath={.status.ports[*].port}=443", `["condition=Ready", "condition=Degraded"]`,
		},
		"fails": {"jsonpath={.status.ports}=80", "jsonpath={.status}=x"},
	} {
		for _, annotation := range annotations {
			require.Equal(t, want, outcome(waitFor(t, annotation, widget)), annotation)
			require.Equal(t, "waits", outcome(waitFor(t, annotation, testkit.With(widget, "metadata.generation", "3"))), annotation)
		}
	}
}

func TestAConditionsOwnGenerationBeatsTheStatus(t *testing.T) {
	const own = "status.conditions[0].observedGeneration"
	require.Equal(t, "waits", outcome(waitFor(t, "condition=Ready", testkit.With(widget, own, "1"))))
	behind := testkit.With(widget, "status.observedGeneration", "1")
	require.Equal(t, "ready", outcome(waitFor(t, "condition=Ready", testkit.With(behind, own, "2"))))
}

func TestAFailureEndsAWaitForSomethingElse(t *testing.T) {
	failedJob := object("Job.batch", "status: {conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]}")
	require.Equal(t, "fails", outcome(waitFor(t, "condition=Complete", failedJob)))
	require.Equal(t, "ready", outcome(waitFor(t, "condition=Failed", failedJob)))
	stuck := testkit.With(widget, "status.conditions", "[{type: Stalled, status: 'True', reason: NoQuota}]")
	require.Equal(t, Verdict{Missing: "Stalled: NoQuota", Failed: true}, waitFor(t, "condition=Ready", stuck))
	require.Equal(t, "waits", outcome(waitFor(t, "condition=Ready", testkit.With(stuck, "metadata.generation", "3"))))
}

func TestWaitForDoesNotQuoteAValueThatMayBeSecret(t *testing.T) {
	verdict := waitFor(t, "jsonpath={.data.key}=other", object("Secret", "data: {key: aHVudGVyMg==}"))
	require.Contains(t, verdict.Missing, ".data.key")
	require.NotContains(t, verdict.Missing, "aHVudGVyMg")
}

func TestAMalformedWaitForIsRefused(t *testing.T) {
	for _, annotation := range []string{
		"", "Ready", "condition", "condition=", "condition==True", "delete", "jsonpath=", "jsonpath=.status.phase", "jsonpath={.status.phase",
		"jsonpath='{.status.phase}'=Running", "jsonpath={.status.phase}Running", "jsonpath={.status[}", "[]", "[1]", "[condition=Ready]", `["condition=Ready", ""]`,
	} {
		_, err := WaitFor(schema.GroupKind{}, annotation)
		require.Error(t, err, annotation)
	}
}

func TestNoWaitForPanics(t *testing.T) {
	starts := rapid.SampledFrom([]string{"", "condition=", "jsonpath=", "jsonpath={", "jsonpath={.a", `["jsonpath={`})
	pieces := rapid.SampledFrom(strings.Fields(`{ } }= = $ . .. .a .b * [ ] [0] [-1] [::0] [?@.a [?@==@] == ( ) ' " "] \ é ` + "\xff"))
	testkit.Check(t, func(t *rapid.T) {
		o := testkit.Objects().Draw(t, "object")
		for _, rest := range rapid.SliceOfN(rapid.SliceOfN(pieces, 0, 5), 20, 20).Draw(t, "pieces") {
			annotation := starts.Draw(t, "start") + strings.Join(rest, "") + rapid.SampledFrom([]string{"", "}", "}=7"}).Draw(t, "end")
			require.NotPanics(t, func() {
				if rule, err := WaitFor(schema.GroupKind{Kind: "Pod"}, annotation); err == nil {
					rule.Judge(Reading{Object: o})
				}
			}, annotation)
		}
	})
}
