package schema_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/schema"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

var unpacked = sync.OnceValues(func() (document tree.Object, err error) {
	text, err := schema.Package("1.2.3")
	if err == nil {
		err = json.Unmarshal([]byte(text), &document)
	}
	return document, err
})

func load(t *testing.T) tree.Object {
	t.Helper()
	document, err := unpacked()
	require.NoError(t, err)
	return document
}

func TestThePackageTakesTheOfficialNameAndTheGivenVersion(t *testing.T) {
	document := load(t)
	require.Equal(t, "kubernetes", document["name"])
	require.Equal(t, "1.2.3", document["version"])
	require.Empty(t, document["functions"], "the invokes are undeclared")
	require.Contains(t, tree.String(document, "config", "variables", "driftPolicy", "description"), "`strict`")
}

func TestRemovedAPIVersionsAndListsKeepTheirTokens(t *testing.T) {
	tokens := tree.Keys(tree.Map(load(t), "resources"))
	require.GreaterOrEqual(t, len(tokens), 515)
	for _, token := range strings.Fields(`core/v1:ConfigMap core/v1:ConfigMapList apps/v1:Deployment extensions/v1beta1:Deployment
		policy/v1beta1:PodSecurityPolicy rbac.authorization.k8s.io/v1:Role apiextensions.k8s.io/v1:CustomResourceDefinition`) {
		require.Contains(t, tokens, "kubernetes:"+token)
	}
}

func TestEveryKindHasItsConstantsAndAPatchTwin(t *testing.T) {
	resources := tree.Map(load(t), "resources")
	builtin := regexp.MustCompile(`^kubernetes:([a-z0-9.]+/v\d\w*):(\w+?)(Patch)?$`)
	notKinds := regexp.MustCompile(`^kubernetes:(helm\.sh|yaml|kustomize)/`)
	for token, resource := range resources {
		if notKinds.MatchString(token) {
			continue
		}
		parts := builtin.FindStringSubmatch(token)
		require.NotNil(t, parts, token)
		module, kind, inputs := parts[1], parts[2], tree.Map(resource, "inputProperties")
		require.Equal(t, strings.TrimPrefix(module, "core/"), tree.String(inputs, "apiVersion", "const"), token)
		require.Equal(t, kind, tree.String(inputs, "kind", "const"), token)
		require.Nil(t, inputs["status"], token)
		require.Equal(t, !strings.HasSuffix(kind, "List"), resources["kubernetes:"+module+":"+kind+"Patch"] != nil, token)
	}
}

func TestFieldsHaveTheOfficialTypes(t *testing.T) {
	document := load(t)
	for _, c := range []struct{ section, token, path, want string }{
		{"resources", "apps/v1:Deployment", "inputProperties.metadata.$ref", "'#/types/kubernetes:meta/v1:ObjectMeta'"},
		{"resources", "apps/v1:Deployment", "properties.status.$ref", "'#/types/kubernetes:apps/v1:DeploymentStatus'"},
		{"resources", "apps/v1:DeploymentPatch", "inputProperties.spec.$ref", "'#/types/kubernetes:apps/v1:DeploymentSpecPatch'"},
		{"types", "apps/v1:DeploymentSpecPatch", "required", "null"},
		{"types", "core/v1:ResourceRequirements", "properties.limits.additionalProperties.type", "string"},
		{"types", "meta/v1:ObjectMeta", "properties.creationTimestamp.type", "string"},
		{"types", "core/v1:ServicePort", "properties.targetPort.oneOf", "[{type: integer}, {type: string}]"},
		{"types", "apps/v1:ControllerRevision", "properties.data.$ref", "pulumi.json#/Json"},
		{"types", "apiextensions.k8s.io/v1:JSONSchemaProps", "properties.x_kubernetes_list_type.type", "string"},
		{"types", "index:KubeClientSettings", "properties.burst.type", "integer"},
		{"types", "index:HelmReleaseSettings", "properties.driver.type", "string"},
	} {
		entry := tree.Map(document, c.section, "kubernetes:"+c.token)
		require.NotNil(t, entry, c.token)
		require.Equal(t, testkit.Value(c.want), testkit.Path(c.path).In(entry), c)
	}
}

func TestAliasesLinkAKindAcrossVersionsAndGroups(t *testing.T) {
	for token, alias := range map[string]string{
		"apps/v1:Deployment":                   "extensions/v1beta1:Deployment",
		"apps/v1:DeploymentPatch":              "apps/v1beta2:DeploymentPatch",
		"networking.k8s.io/v1:Ingress":         "extensions/v1beta1:Ingress",
		"policy/v1beta1:PodSecurityPolicy":     "extensions/v1beta1:PodSecurityPolicy",
		"core/v1:Event":                        "events.k8s.io/v1:Event",
		"apiregistration.k8s.io/v1:APIService": "apiregistration/v1:APIService",
	} {
		require.Contains(t, tree.List(load(t), "resources", "kubernetes:"+token, "aliases"), tree.Object{"type": "kubernetes:" + alias}, token)
	}
}

func TestEveryReferenceResolves(t *testing.T) {
	document, references := load(t), 0
	tree.Leaves(document, nil, func(path tree.Path, leaf any) {
		if path[len(path)-1].Name != "$ref" {
			return
		}
		references++
		target, _ := leaf.(string)
		section, token, _ := strings.Cut(strings.TrimPrefix(target, "#/"), "/")
		pulumis := section == "pulumi.json#" && slices.Contains([]string{"Any", "Json", "Asset", "Archive"}, token)
		require.True(t, pulumis || tree.Get(document, section, token) != nil, "%s refers to %q", path, target)
	})
	require.Greater(t, references, 1000)
}
