package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// fillQuota deploys two pods that take all of a quota. The pod p comes last.
func (s *stack) fillQuota() {
	pod := func(name, cpu, after string) string {
		return object("v1", "Pod", name, fmt.Sprintf(`spec: {hostname: %s-one, containers: [{name: c, image: 'c:1', resources: {requests: {cpu: %s}}}]},
			pulumi: {options: {dependsOn: ["${%s}"]}}`, name, cpu, after))
	}
	s.declare(object("v1", "ResourceQuota", "quota", "spec: {hard: {pods: '2', requests.cpu: 900m}}"), pod("other", "400m", "quota"), pod("p", "500m", "other"))
	s.up()
}

func TestASuccessorMustFitTheRoomThatItsPredecessorFrees(t *testing.T) {
	s := newStack(t).waits()
	s.fillQuota()
	s.edit("p-one", "p-two")
	s.plans(ops{"p": "replace"}) // only its predecessor is in the way

	first := s.uid("pod/p")
	refusal := []string{"exceeded quota", "first raise the quota", "the existing Pod $NS/p is left as it is"}
	s.edit("cpu: 500m", "cpu: '2'") // more than the whole quota
	s.fails(up, refusal...)
	s.edit("cpu: '2'", "cpu: 700m")
	s.fails(up, refusal...)

	// A preview cannot try an earlier change of the run, but `up` does.
	s.edit("other-one", "other-two", "cpu: 400m", "cpu: 300m")
	s.says(s.plans(ops{"other": "replace", "p": "replace"}), "`up` may fail")
	s.fails(up, refusal...)
	s.edit("900m", "950m")
	s.plans(ops{"quota": "update", "p": "replace"})
	s.fails(up, refusal...)
	require.Equal(t, first, s.uid("pod/p"))

	s.edit("950m", "'1'")
	s.up()
	s.has("pod/p", "spec.hostname", "p-two")
}

func TestASuccessorWaitsForTheQuotaToBeCountedAgain(t *testing.T) {
	s, proxy := newStack(t).waits().proxied()
	s.fillQuota()
	var creates atomic.Int64
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if isWrite(r) && r.Method == http.MethodPost && creates.Add(1) <= 2 {
			http.Error(w, "exceeded quota: quota, requested: pods=1, used: pods=2, limited: pods=2", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	})
	s.edit("p-one", "p-two")
	s.up()
	s.has("pod/p", "spec.hostname", "p-two")
	require.Greater(t, creates.Load(), int64(2))
}
