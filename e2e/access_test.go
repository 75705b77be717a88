package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

var otherCluster struct {
	once sync.Once
	*testbed.ControlPlane
	err error
}

// secondCluster starts another control plane on first use. TestMain stops it.
func secondCluster(t *testing.T) *testbed.ControlPlane {
	otherCluster.once.Do(func() {
		otherCluster.ControlPlane, otherCluster.err = testbed.StartControlPlane(t.Context(), bed.Programs, filepath.Join(bed.Dir, "second"))
	})
	require.NoError(t, otherCluster.err)
	return otherCluster.ControlPlane
}

// on returns a view of the stack whose kubectl, and ambient kubeconfig, lead to another cluster.
func (s *stack) on(cluster *testbed.ControlPlane) *stack {
	view := s.with("KUBECONFIG=" + cluster.Kubeconfig(testbed.Admin))
	view.cluster = cluster
	return view
}

func TestAnotherClusterIsRefused(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(configMap("settings", "foo: bar"))
		s.up()
		other := s.on(secondCluster(t))
		other.kubectl("create namespace $NS")
		for _, command := range []string{up, refresh, destroy} {
			other.fails(command, bed.URL, other.cluster.URL, "clusterIdentifier")
		}
		require.Nil(t, other.get("cm/settings"))
		s.settled()

		s.set("clusterIdentifier", "rebuilt")
		other.up()
		other.has("cm/settings", "data.foo", "bar")
		other.settled()
	})
}

// deadKubeconfig leads to a loopback port that nothing listens on.
func (s *stack) deadKubeconfig() string {
	ports, err := testbed.FreePorts(1)
	require.NoError(s.t, err)
	return s.write("dead", strings.Replace(s.read(bed.Kubeconfig(testbed.Admin)), bed.URL, fmt.Sprint("https://127.0.0.1:", ports[0]), 1))
}

func TestABadKubeconfigIsOneClearError(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "foo: bar"))
	good := s.read(bed.Kubeconfig(testbed.Admin))
	for kubeconfig, want := range map[string]string{
		"/no/such/file":                     "the kubeconfig cannot be used: there is no file /no/such/file",
		"users:\n\t- token: hunter2hunter2": "it is not valid YAML at line 2",
		s.deadKubeconfig():                  "is unreachable: dial tcp 127.0.0.1",
		strings.Replace(good, "current-context: testbed", "current-context: gone", 1): "gone",
		s.write("expired", strings.Replace(good, "token: ", "token: x", 1)):           "does not accept the kubeconfig's credentials",
	} {
		s.set("kubeconfig", kubeconfig)
		output := s.fails(up, want)
		require.Equal(t, 1, strings.Count(output, "\n    error: cannot create ConfigMap"), output)
		require.NotContains(t, output, "hunter2")
	}
	require.Nil(t, s.get("cm/settings"))
	require.Nil(t, s.stored("settings"))
}

func TestWithoutAccessThePlanComesFromTheProgram(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("a", "foo: bar"), configMap("b", "foo: bar"), deployment("web", "image: 'web:1'"))
	s.up()
	s.edit("web:1", "web:2")
	offline := s.with("KUBECONFIG=" + s.deadKubeconfig())
	require.Equal(t, 1, strings.Count(offline.plans(ops{"web": "update"}), "drift was not checked"))
	offline = s.with("KUBECONFIG=" + s.write("empty", "")) // a refused connection would be retried for a while
	offline.fails(up, "cannot update Deployment $NS/web", "it names no cluster")
	offline.fails(refresh, "it names no cluster")
	offline.fails(destroy, "it names no cluster")

	s.grant("get", "deployments")
	messages := s.as(testbed.Limited).plans(ops{"web": "update"})
	require.Equal(t, 1, strings.Count(messages, "drift was not checked for kind ConfigMap"), messages)
	s.as(testbed.Limited).fails(up, "cannot update Deployment $NS/web", `cannot patch resource "deployments"`, "grant that permission")
	s.has("deploy/web", image, "web:1")
	s.plans(ops{"web": "update"})
}

func TestWhoMayDeleteButNotCreateCannotReplace(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "foo: bar"))
	s.up()
	s.grant("get,delete", "configmaps")
	s.edit("foo: bar", "foo: baz")
	s.as(testbed.Limited).fails(up, `cannot create resource "configmaps"`, "is left as it is")
	s.has("cm/settings", "data.foo", "bar")
}

func TestSomebodyElsesObjectIsNotTaken(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.create(configMap("settings", "foo: theirs"))
		s.declare(configMap("settings", "foo: ours"))
		s.says(s.plans(ops{"settings": "create"}), "already exists")
		s.fails(up, "cannot create ConfigMap $NS/settings", "already exists")
		s.pulumi(destroy)
		s.has("cm/settings", "data.foo", "theirs")
	})
}
