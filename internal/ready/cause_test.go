package ready

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestTheCauseIsTheMostSpecificOneThatCanBeRead(t *testing.T) {
	const (
		pulling  = "containerStatuses: [{state: {waiting: {reason: ImagePullBackOff, message: no image}}}]"
		creating = "containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]"
		warnings = "[{reason: Old, lastTimestamp: '2026-01-01T00:00:00Z'}, {reason: New, message: why, eventTime: '2026-01-02T00:00:00.000000Z'}]"
	)
	for name, c := range map[string]struct {
		status string
		pods   []string // the statuses of p0, p1…, oldest first
		warned string   // the UID that has warnings
		want   string
	}{
		"nothing is amiss":               {pods: []string{creating}},
		"the newest pod in trouble":      {pods: []string{pulling, pulling, creating}, warned: "u1", want: "pod p1: ImagePullBackOff: no image"},
		"a pod's latest warning":         {pods: []string{creating}, warned: "p0", want: "pod p0: New: why"},
		"a ready pod's warnings are old": {pods: []string{"conditions: [{type: Ready, status: 'True'}]"}, warned: "p0"},
		"the object's latest warning":    {pods: []string{creating}, warned: "u1", want: "New: why"},
		"pods cannot be made": {
			status: "conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: over quota}]",
			pods:   []string{pulling}, want: "FailedCreate: over quota",
		},
		"no node fits": {
			pods: []string{"conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no cpu}]"},
			want: "pod p0: Unschedulable: no cpu",
		},
		"a crash loop tells of the last exit": {
			pods: []string{"containerStatuses: [{name: web, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]"},
			want: "pod p0: CrashLoopBackOff: container web exited with code 137 (OOMKilled)",
		},
		"an init container has failed": {
			pods: []string{"initContainerStatuses: [{name: ok, state: {terminated: {exitCode: 0}}}, {name: db, state: {terminated: {exitCode: 1, reason: Error}}}]"},
			want: "pod p0: Error: container db exited with code 1",
		},
	} {
		var pods []any
		for i, status := range c.pods {
			pods = append(pods, testkit.Object(fmt.Sprintf("{metadata: {name: p%d, uid: p%[1]d, creationTimestamp: '202%[1]d-01-01T00:00:00Z'}, status: {%s}}", i, status)))
		}
		cause := causeOf(object("Deployment.apps", "spec: {selector: {matchLabels: {app: web}}}, status: {"+c.status+"}"), func(q *cluster.Query) []any {
			if q.Plural == "pods" {
				return pods
			} else if strings.HasSuffix(q.Fields, "involvedObject.uid="+c.warned) {
				return tree.List(testkit.Value(warnings))
			}
			return nil
		})
		require.Equal(t, c.want, cause.String(), name)
	}
}

func TestOnlyAnObjectsOwnPodsAreBlamed(t *testing.T) {
	for selector, want := range map[string]string{
		"{app: web}": "app=web",
		"{matchLabels: {app: web}, matchExpressions: [{key: tier, operator: In, values: [a]}]}": "app=web,tier in (a)",
	} {
		q := PodsOf(object("Widget.example.com", "spec: {selector: "+selector+"}"))
		require.Equal(t, []string{"shop", want}, []string{q.Namespace, q.Labels})
	}
	for _, selector := range []string{"null", "{}", "{matchLabels: {}}", "text", "{nested: {a: b}}"} {
		require.Nil(t, PodsOf(object("Widget.example.com", "spec: {selector: "+selector+"}")), selector)
	}
	require.Nil(t, PodsOf(object("PersistentVolumeClaim", "spec: {selector: {matchLabels: {app: web}}}")), "it selects volumes")
}

func TestTheErrorLeadsWithTheCause(t *testing.T) {
	unmet := Unmet{Cause{"web-x", "ImagePullBackOff", "no image"}, "0/1 ready", errors.New("timed out after 10m0s")}
	require.Equal(t, "web-x ImagePullBackOff", unmet.Cause.Brief())
	require.Equal(t, "pod web-x: ImagePullBackOff: no image\nDeployment shop/web is not ready: 0/1 ready (timed out after 10m0s)",
		unmet.About("Deployment shop/web is not ready"))
}
