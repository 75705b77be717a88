package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

// The four faults that Plumbline exists to end.

const namedSecret = `{apiVersion: v1, kind: Secret, metadata: {name: token}, data: {key: b2xkLXZhbHVl}}`

func TestAnInvalidSuccessorLeavesTheSecretInPlace(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(namedSecret)
		s.up()
		uid := s.uid("secret/token")

		s.edit("b2xkLXZhbHVl", "'%not base64'")
		require.NotContains(t, s.fails(up, "Secret token", "data.key is not valid base64"), "%not")
		// Only the server knows that this one is invalid.
		s.edit("key: '%not base64'", "'bad key': bmV3LXZhbHVl")
		s.fails(up, "cannot create Secret $NS/token", "data[bad key]", "is left as it is")
		require.Equal(t, uid, s.uid("secret/token"))

		s.edit("'bad key'", "key")
		s.up()
		s.has("secret/token", "data.key", "bmV3LXZhbHVl")
		s.settled()
	})
}

func TestAFailedReplacementIsNotRecordedAsDone(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(namedSecret)
		s.up()
		lift := s.deny("secrets", "request.dryRun", "Invalid", object("v1", "Secret", "probe", "data: {}"))
		s.edit("b2xkLXZhbHVl", "bmV3LXZhbHVl")
		s.fails(up, "denied by the test")
		require.Nil(t, s.get("secret/token"))

		lift()
		s.edit("bmV3LXZhbHVl", "b2xkLXZhbHVl")
		s.up()
		s.has("secret/token", "data.key", "b2xkLXZhbHVl")
		s.settled()
	})
}

var waysToRepair = [][]string{{up + " --refresh"}, {refresh, up}, {up}}

func TestHandEditsAreRepairedInPlace(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(configMap("settings", "foo: bar"), deployment("web", "image: 'web:1'"))
		s.up()
		uids := s.uid("cm/settings") + s.uid("deploy/web")
		for _, commands := range waysToRepair {
			s.kubectl(`patch cm/settings -p {"data":{"foo":"edited"}}`)
			s.kubectl("set image deploy/web web=web:2")
			s.says(s.as(testbed.Reader).plans(ops{"settings": "update", "web": "update"}),
				"drift in Deployment $NS/web\n", `spec.template.spec.containers[name=web].image: "web:2" -> "web:1" (kubectl-set, `,
				`data.foo: "edited" -> "bar" (kubectl-patch, `)
			for _, command := range commands {
				s.pulumi(command)
			}
			s.has("cm/settings", "data.foo", "bar")
			s.has("deploy/web", image, "web:1")
			require.Equal(t, uids, s.uid("cm/settings")+s.uid("deploy/web"))
		}
		s.clean()
	})
}

func TestRemovedLabelsAndAnnotationsAreRestored(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(`{apiVersion: v1, kind: Secret, stringData: {key: some-value},
			metadata: {name: token, labels: {team: payments}, annotations: {a: "1", example.com/b: "2"}}}`)
		s.up()
		for _, commands := range waysToRepair {
			s.kubectl("label secret/token team-")
			s.kubectl("annotate secret/token example.com/b-")
			s.says(s.plans(ops{"token": "update"}), `metadata.labels.team: removed -> "payments"`, `metadata.annotations["example.com/b"]: removed -> "2"`)
			for _, command := range commands {
				s.pulumi(command)
			}
			s.has("secret/token", "metadata.labels.team", "payments")
			s.has("secret/token", "metadata.annotations", `{"a":"1","example.com/b":"2"}`)
		}
		s.clean()
	})
}

func TestSwitchingModesIsNoChange(t *testing.T) {
	s := newStack(t)
	s.setMode(clientSide)
	s.declare(deployment("web", "image: 'web:1'"))
	s.up()
	s.has("deploy/web", `metadata.labels.app\.kubernetes\.io/managed-by`, "pulumi")

	s.setMode(serverSide)
	s.settled()
	s.edit("  name: web\n", `  name: web
  labels: {team: payments}
  annotations: {pulumi.com/patchForce: "true", pulumi.com/patchFieldManager: platform}
`)
	s.up()
	const managers = "metadata.managedFields[?(@.manager!='kube-controller-manager')]['manager', 'operation']"
	s.has("deploy/web", managers, "platform Apply")

	s.setMode(clientSide)
	s.as(testbed.Reader).settled()
	s.clean()

	s.edit("web:1", "web:2")
	s.up()
	s.has("deploy/web", managers, "pulumi-kubernetes Update")
	s.setMode(serverSide)
	s.clean()
}

func TestAReaderGetsTheAdminsPlan(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		class := `{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: $NS}, spec: {controller: example.com/a}, pulumi: {name: class}}`
		s.declare(deployment("web", "image: 'web:1'"), class)
		s.up()
		s.declare(s.program, configMap("settings", "foo: bar"))
		s.edit("web:1", "web:2", "example.com/a", "example.com/b")

		want := ops{"settings": "create", "web": "update", "class": "replace"}
		requests := s.requests(func() {
			require.NotContains(t, s.plans(want), "not validated")
			s.says(s.as(testbed.Reader).plans(want), "not validated by the server")
		})
		require.NotEmpty(t, requests)
		for _, r := range requests {
			require.False(t, r.writes(), "a preview wrote: %v", r)
		}
		s.up()
		s.has("ingressclass/$NS", "spec.controller", "example.com/b")
		s.settled()
	})
}
