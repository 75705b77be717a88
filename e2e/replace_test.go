package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

func TestAnObjectMadeAgainByHandCanBeReplaced(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "foo: bar"))
	s.up()
	s.kubectl("delete cm/settings")
	s.create(configMap("settings", "foo: bar"))
	s.edit("foo: bar", "foo: baz")
	s.up()
	s.has("cm/settings", "data.foo", "baz")
}

func TestASuccessorMayNeedWhatTheRunCreates(t *testing.T) {
	s := newStack(t)
	pod := func(account string) string {
		return object("v1", "Pod", "p", "spec: {serviceAccountName: '${"+account+".metadata.name}', containers: [{name: c, image: 'c:1'}]}")
	}
	account := func(name string) string {
		return object("v1", "ServiceAccount", name, "automountServiceAccountToken: false")
	}
	s.declare(account("a"), pod("a"))
	s.up()
	s.declare(account("a"), account("b"), pod("b"))
	s.as(testbed.Reader).plans(ops{"b": "create", "p": "replace"})
	s.plans(ops{"b": "create", "p": "replace"})
}

func TestARenamedServiceKeepsItsNodePortOnlyIfDeletedFirst(t *testing.T) {
	s := newStack(t)
	s.declare(object("v1", "Service", "old", "spec: {type: NodePort, ports: [{port: 80, nodePort: 30071}]}, pulumi: {name: front}"))
	s.up()
	s.edit("name: old", "name: new")
	s.says(s.plans(ops{"front": "replace"}), "`up` will fail unless deleteBeforeReplace is set")
	s.edit("{name: front}", "{name: front, options: {deleteBeforeReplace: true}}")
	s.up()
	s.has("svc/new", "spec.ports[0].nodePort", "30071")
}

func TestDroppingADefaultReplacesNothing(t *testing.T) {
	s := newStack(t)
	s.declare(
		object("rbac.authorization.k8s.io/v1", "RoleBinding", "binding", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}"),
		object("apps/v1", "StatefulSet", "db", `spec: {replicas: 0, selector: {matchLabels: {a: b}},
			template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: c}]}}, volumeClaimTemplates: [
			{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`),
		job("migrate", "suspend: true"))
	s.edit("image: 'work:1'", "image: 'work:1', imagePullPolicy: IfNotPresent")
	s.up()
	s.edit("apiGroup: rbac.authorization.k8s.io, ", "", "apiVersion: v1, kind: PersistentVolumeClaim, ", "", ", imagePullPolicy: IfNotPresent", "")
	s.plans(ops{"binding": "update", "db": "update", "migrate": "update"})
}

func TestASuccessorThatCouldNotBeValidatedReplacesNothing(t *testing.T) {
	s := newStack(t)
	s.declare(object("v1", "Secret", "token, annotations: {pulumi.com/timeoutSeconds: '5'}", "stringData: {key: one}"))
	s.up()
	s.create(object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS", `webhooks: [{name: down.example.com,
		sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: absent, namespace: $NS}},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]`))
	s.eventually("the webhook takes effect", func() bool {
		_, err := s.tryKubectl("", "create secret generic probe --dry-run=server")
		return err != nil
	})
	s.edit("key: one", "key: two")
	all := s.fails(up, "failed calling webhook")
	require.NotNil(t, s.get("secret/token"), all)
}
