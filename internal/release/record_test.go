package release

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func formatOne(t *testing.T) resource.Stored {
	text, err := os.ReadFile("testdata/format1.yaml")
	require.NoError(t, err)
	return resource.Stored{ID: "shop/app", Outputs: state.Document{Object: testkit.Object(string(text))}}
}

func TestFormatOneKeepsOpening(t *testing.T) {
	r, err := decode(formatOne(t))
	require.NoError(t, err)
	require.Equal(t, []any{"shop/app", "./app", 3, "0a1b2c", "it timed out", "3f1c"}, []any{r.id(), r.Chart, r.Revision, r.Digest, r.Unfinished, r.Cluster.UID})
	web := r.members["Deployment.apps shop/web"]
	require.Equal(t, plan.Receipt{
		Exceptions: []plan.Exception{{Path: testkit.Path("spec.template.spec.containers[0].image"), Value: "mirror/web:1"}},
		Repaired:   []plan.RepairedField{{Path: "spec.paused", Manager: "operator"}},
	}, web.Receipt())
	require.True(t, web.SecretPaths().Cover(testkit.Path("metadata.annotations.key")))
}

func TestANewerFormatIsRefused(t *testing.T) {
	stored := formatOne(t)
	tree.Map(stored.Outputs.Object, receiptKey)["format"] = int64(receiptFormat + 1)
	_, err := decode(stored)
	require.ErrorContains(t, err, "upgrade the plugin")
}

func TestAnInputOfTheWrongTypeIsNamed(t *testing.T) {
	_, err := parse(state.Document{Object: testkit.Object("{chart: a, timeout: soon}")})
	require.EqualError(t, err, "the Release's input timeout must be of type int, not string")
}
