//go:build soak

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestSoakHistories(t *testing.T) { runHistories(t, 8, 15) }

// The short histories run against a plugin with a fault compiled in, and must find it.
func TestSoakPlantedFaultsAreCaught(t *testing.T) {
	for _, fault := range []struct{ name, file, right, wrong, sign string }{
		{"drift is not repaired", "internal/plan/verdict.go", "finding.Repair = w.repairs(recorded)", "finding.Repair = false", "the plan for"},
		{"a lost create is not known again", "internal/resource/adopt.go", "(m.Upsert || m.origin", "(m.Upsert && m.origin", "already exists"},
	} {
		t.Run(fault.name, func(t *testing.T) {
			s := anotherStack(t)
			source := filepath.Join(toolbox.Root, fault.file)
			require.Contains(t, s.read(source), fault.right)
			planted := s.write("planted.go", strings.Replace(s.read(source), fault.right, fault.wrong, 1))
			overlay := s.write("overlay.json", s.json(tree.Object{"Replace": tree.Object{source: planted}}))
			command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestThePromisesHoldOverRandomHistories$")
			command.Env = append(os.Environ(), "GOFLAGS=-overlay="+overlay)
			output, err := command.CombinedOutput()
			require.Error(t, err, "the histories did not notice")
			s.says(string(output), fault.sign)
		})
	}
}

const runsOfEachKind = 20

func TestSoakInterruptedRuns(t *testing.T) {
	for _, kind := range []string{"interrupt", "kill", "flaky"} {
		var converged, torn atomic.Int64
		t.Run(kind, func(t *testing.T) {
			for run := range uint64(runsOfEachKind) {
				t.Run(fmt.Sprint(run), func(t *testing.T) {
					s := newStack(t).waits()
					defer s.kubectl("delete namespace $NS --wait=false")
					if s.troubledRun(kind, run) {
						converged.Add(1)
					} else {
						torn.Add(1)
					}
				})
			}
		})
		t.Logf("%s: %d of %d converged with no orphan; the engine tore its state file in %d", kind, converged.Load(), runsOfEachKind, torn.Load())
	}
}

// troubledRun disturbs the creation of 30 objects or, in every other two runs, a change to 20 of them.
// It returns false if the engine's state file did not survive.
func (s *stack) troubledRun(kind string, run uint64) bool {
	s, proxy := s.proxied()
	s.setMode(run%2 == 0)
	s.declare(apps(10)...)
	version := "v1"
	if run%4 >= 2 {
		s.up()
		s.edit(":v1", ":v2", ": v1}", ": v2}")
		version = "v2"
	}
	if kind == "flaky" {
		proxy.Meddle(flaky(run, 10, new(atomic.Int64)))
	} else {
		dice := rand.New(rand.NewPCG(run, uint64(len(kind))))
		writes, moment := atomic.Int64{}, make(chan struct{})
		writes.Store(1 + dice.Int64N(20))
		proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if isWrite(r) && writes.Add(-1) == 0 {
				close(moment)
			}
			forward.ServeHTTP(w, r)
		})
		r := s.start(up)
		<-moment
		time.Sleep(time.Duration(dice.IntN(50)) * time.Millisecond)
		require.NoError(s.t, r.signal(map[string]syscall.Signal{"interrupt": syscall.SIGINT, "kill": syscall.SIGKILL}[kind]))
		output, err := r.wait()
		require.Error(s.t, err, output)
		_, output, err = s.try("cancel --yes")
		if strings.Contains(output, "failed to load checkpoint") {
			return false
		}
		require.NoError(s.t, err, output)
	}
	s.up()
	proxy.Meddle(nil)
	s.tracked()
	s.settled()
	require.Len(s.t, s.resources(), 32) // with the stack and the provider
	s.has("deploy", "items[*]."+image+" + items[*].status.availableReplicas", strings.Repeat("web:"+version+" ", 10)+strings.TrimSpace(strings.Repeat("1 ", 10)))
	s.has("cm", "items[*].data.version", strings.TrimSpace(strings.Repeat(version+" ", 10)))
	return true
}

func TestSoakManyWaitsStayFlat(t *testing.T) {
	memory := map[int]int{}
	for _, objects := range []int{10, 200} {
		s, proxy := anotherStack(t).waits().proxied()
		var watches sync.Map
		proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.URL.Query().Get("watch") != "" {
				watches.Store(r, true)
				defer watches.Delete(r)
			}
			forward.ServeHTTP(w, r)
		})
		s.declare(manyWaits(objects)...)
		r := s.start(up + " --parallel=250")
		s.eventually("every object is waited on", func() bool { return s.count("cm -l many") == objects })
		open := 0
		for range 10 {
			time.Sleep(time.Second)
			memory[objects] = max(memory[objects], s.pluginMemory(r.command.Process.Pid))
		}
		watches.Range(func(_, _ any) bool { open++; return true })
		s.kubectl("label cm -l many go=a")
		output, err := r.wait()
		require.NoError(t, err, output)
		t.Logf("%d waits: %d open watch, %d MiB resident", objects, open, memory[objects]>>10)
		require.Equal(t, 1, open)
	}
	require.Less(t, memory[200], 2*memory[10])
}

// pluginMemory returns the resident KiB of the plugin that a Pulumi process has started.
func (s *stack) pluginMemory(pulumi int) int {
	table, err := s.command("ps", "-A", "-o", "ppid=,rss=,args=").Output()
	require.NoError(s.t, err)
	most := 0
	for line := range strings.Lines(string(table)) {
		var parent, resident int
		if _, err := fmt.Sscan(line, &parent, &resident); err == nil && parent == pulumi && strings.Contains(line, bed.Plugin()) {
			most = max(most, resident)
		}
	}
	require.NotZero(s.t, most)
	return most
}
