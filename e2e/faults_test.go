package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// proxied returns a view of the stack in which Pulumi reaches the cluster through a proxy.
func (s *stack) proxied() (*stack, *testbed.Proxy) {
	proxy, err := bed.StartProxy()
	require.NoError(s.t, err)
	s.t.Cleanup(proxy.Close)
	return s.with("KUBECONFIG=" + s.write("proxied", strings.Replace(s.read(bed.Kubeconfig(testbed.Admin)), bed.URL, proxy.URL, 1))), proxy
}

func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && r.URL.Query().Get("dryRun") == ""
}

// flaky fails one request in every n: with 429, 500 or 503, or with a reset after the server has acted.
func flaky(seed uint64, n int, faults *atomic.Int64) testbed.Meddler {
	var mu sync.Mutex
	dice := rand.New(rand.NewPCG(seed, 0))
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		mu.Lock()
		throw := dice.IntN(4 * n)
		mu.Unlock()
		if throw >= 4 {
			forward.ServeHTTP(w, r)
			return
		}
		if faults.Add(1); throw < 3 {
			http.Error(w, "injected", []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable}[throw])
			return
		}
		if r.Method != http.MethodGet {
			forward.ServeHTTP(httptest.NewRecorder(), r)
		}
		panic(http.ErrAbortHandler)
	}
}

// apps declares n each of ConfigMaps, Services and Deployments, every other object auto-named.
func apps(n int) []string {
	var manifests []string
	for i := range n {
		for j, manifest := range []string{
			configMap(fmt.Sprint("settings", i), "version: v1"), service(fmt.Sprint("front", i), "ports: [{port: 80}]"),
			object("apps/v1", "Deployment", fmt.Sprint("web", i), strings.ReplaceAll(
				"spec: {selector: {matchLabels: {app: APP}}, template: {metadata: {labels: {app: APP}}, spec: {containers: [{name: web, image: 'web:v1'}]}}}",
				"APP", fmt.Sprint("web", i))),
		} {
			if (i+j)%2 == 0 {
				manifest = strings.Replace(manifest, "metadata: {name:", "pulumi: {name:", 1)
			}
			manifests = append(manifests, manifest)
		}
	}
	return manifests
}

// tracked checks that the namespace holds the objects in state, and no others of their kinds.
func (s *stack) tracked() {
	s.t.Helper()
	var recorded, live []string
	for _, resource := range s.resources() {
		if metadata := tree.Map(resource, "outputs", "metadata"); metadata != nil {
			recorded = append(recorded, tree.String(metadata, "name")+" "+tree.String(metadata, "uid"))
		}
	}
	if !slices.Contains(s.env, waitsOn) {
		s.eventually("deleted Deployments are gone", func() bool { return s.field("deploy", "items[*].metadata.deletionTimestamp") == "" })
	}
	for _, item := range tree.List(s.get("cm,svc,deploy,sa"), "items") {
		if name := tree.String(item, "metadata", "name"); name != "default" {
			live = append(live, name+" "+tree.String(item, "metadata", "uid"))
		}
	}
	require.ElementsMatch(s.t, recorded, live)
}

func TestOneUpFinishesBehindAFlakyProxy(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s, proxy := s.waits().proxied()
		var faults atomic.Int64
		proxy.Meddle(flaky(1, 5, &faults))
		s.declare(apps(3)...)
		s.up()
		s.edit(":v1", ":v2", ": v1}", ": v2}")
		s.up()
		s.tracked()
		s.settled()
		s.pulumi(destroy)
		s.tracked()
		require.Greater(t, faults.Load(), int64(10))
	})
}

// everyNaming has an object for each way in which a lost create must be known again.
var everyNaming = []string{
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: named, labels: {drop: a}}, data: {foo: bar}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {labels: {drop: a}}, data: {foo: bar}, pulumi: {name: auto}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {generateName: made-}, data: {foo: bar}, pulumi: {name: generated}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: managed, annotations: {pulumi.com/patchFieldManager: platform}}, data: {foo: bar}}`,
	`{apiVersion: v1, kind: ServiceAccount, metadata: {name: fieldless}}`,
}

func TestAWriteWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s, proxy := s.proxied()
		var seen sync.Map
		proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if _, again := seen.LoadOrStore(r.Method+r.URL.String(), true); again || !isWrite(r) {
				forward.ServeHTTP(w, r)
				return
			}
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		})
		s.declare(everyNaming...)
		s.up()
		s.edit("drop: a", "keep: b")
		s.up()
		s.tracked()
		s.settled()
		s.pulumi(destroy)
		s.tracked()
	})
}

func TestAKilledCreateIsFoundByTheNextRun(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s, proxy := s.proxied()
		var committed atomic.Int64
		proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if !isWrite(r) {
				forward.ServeHTTP(w, r)
				return
			}
			forward.ServeHTTP(httptest.NewRecorder(), r)
			committed.Add(1)
			<-r.Context().Done()
		})
		s.declare(everyNaming...)
		s.interrupt(up, syscall.SIGKILL, func() bool { return committed.Load() == int64(len(everyNaming)) })
		proxy.Meddle(nil)
		uid := s.uid("cm/named")

		s.edit("drop: a", "keep: b", "foo: bar", "foo: baz")
		s.pulumi("up --yes")
		s.tracked()
		s.has("cm/named", "metadata.uid + data.foo + metadata.labels.drop", uid+" baz")
		s.has("cm/"+s.nameOf("auto"), "data.foo + metadata.labels.drop", "baz")
		s.settled()
		s.pulumi(destroy)
		s.tracked()
	})
}

func TestAnotherStacksObjectIsNotTakenForALostOne(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "foo: bar"))
	s.up()
	twin := anotherStack(t)
	twin.set("namespace", s.namespace)
	twin.declare(s.program)
	twin.fails(up, "already exists")
}

func TestAnInterruptedWaitConverges(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"interrupt": syscall.SIGINT, "kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t).waits()
			s.declare(apps(2)...)
			s.edit("web:v1", "missing:v1")
			s.interrupt(up, signal, func() bool { return s.count("pods") == 2 && s.count("svc") == 2 && s.inFlight() == 2 })
			s.edit("missing:v1", "web:v1")
			s.up()
			s.tracked()
			s.settled()
		})
	}
}

// inFlight counts the pending operations in the state file.
func (s *stack) inFlight() int {
	return len(tree.List(s.parse(s.read(s.stateFile())), "checkpoint", "latest", "pending_operations"))
}

func TestAnOutageIsWaitedOut(t *testing.T) {
	s, proxy := newStack(t).waits().proxied()
	var outage sync.Once
	reopened := make(chan error, 1)
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if isWrite(r) {
			outage.Do(func() {
				proxy.Close()
				time.AfterFunc(5*time.Second, func() { reopened <- proxy.Open() })
			})
		}
		forward.ServeHTTP(w, r)
	})
	s.declare(apps(2)...)
	s.up()
	require.NoError(t, <-reopened)
	s.tracked()
}

func TestRetryAfterIsHonoured(t *testing.T) {
	s, proxy := newStack(t).proxied()
	attempts := make(chan time.Time, 100)
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if isWrite(r) {
			if attempts <- time.Now(); len(attempts) == 1 {
				w.Header().Set("Retry-After", "2")
				http.Error(w, "later", http.StatusTooManyRequests)
				return
			}
		}
		forward.ServeHTTP(w, r)
	})
	s.declare(configMap("settings", "foo: bar"))
	s.up()
	first, second := <-attempts, <-attempts
	require.GreaterOrEqual(t, second.Sub(first), 2*time.Second) // a lower bound, which no slowness can break
}

func TestWhatIsAboutToExistIsWaitedFor(t *testing.T) {
	s, proxy := newStack(t).proxied()
	s.node = true
	ports, err := testbed.FreePorts(1)
	require.NoError(t, err)
	s.create(object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS", fmt.Sprintf(`webhooks: [{
		name: down.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:%d"},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]`, ports[0])))
	secret := object("v1", "Secret", "token", "data: {}")
	s.eventually("the webhook takes effect", func() bool {
		_, err := s.tryKubectl("---\n"+secret, "create --dry-run=server -f -")
		return err != nil
	})
	s.declare(withOptions("apiVersion: v1\nkind: Secret\nmetadata: {name: token}", "customTimeouts: {create: 5s}"))
	s.fails(up, "failed calling webhook", "timed out after 5s")

	var posts atomic.Int64
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if forward.ServeHTTP(w, r); isWrite(r) {
			posts.Add(1)
		}
	})
	s.declare(secret, widget("size: 1"), configMap("settings, namespace: $NS-late", "foo: bar"))
	output, err := s.during(up, func() bool { return posts.Load() > 8 }, func() {
		s.kubectl("delete validatingwebhookconfiguration $NS")
		s.kubectl("create namespace $NS-late")
		s.create(widgetCRD)
	})
	require.NoError(t, err, output)
	s.kubectl("get secret/token " + widgets + "/w")
}

func TestAnUpdateThatIsOvertakenIsPlannedAgain(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(deployment("web", "image: 'web:1'"))
		s.up()
		s, proxy := s.proxied()
		var once sync.Once
		proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if isWrite(r) {
				once.Do(func() { s.autoscale("3") })
			}
			forward.ServeHTTP(w, r)
		})
		s.edit("web:1", "web:2")
		s.up()
		s.has("deploy/web", "spec.replicas + "+image, "3 web:2")
	})
}

func TestAKilledRestoreIsDestroyed(t *testing.T) {
	s, proxy := newStack(t).proxied()
	s.declare(configMap("settings", "foo: bar"))
	s.up()
	s.kubectl("delete cm/settings")
	var committed atomic.Bool
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if !isWrite(r) {
			forward.ServeHTTP(w, r)
			return
		}
		forward.ServeHTTP(httptest.NewRecorder(), r)
		committed.Store(true)
		<-r.Context().Done()
	})
	s.interrupt(up, syscall.SIGKILL, committed.Load)
	proxy.Meddle(nil)
	s.pulumi(destroy)
	require.Nil(t, s.get("cm/settings"))
}
