package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReplacingAnUninstalledReleaseKeepsItsSuccessor(t *testing.T) {
	s := newStack(t)
	s.release(", name: app")
	s.up()
	s.helm("uninstall app")
	output := s.pulumi(up + " --replace " + s.urn("app"))
	require.NotNil(t, s.get("deploy/web"), output)
}

func TestAReleaseReinstalledByHandIsDrift(t *testing.T) {
	s := newStack(t)
	s.release(", name: app")
	s.up()
	s.helm("uninstall app")
	s.helm("install app ./app --set=image=web:2")
	output := s.up()
	require.Equal(t, "web:1", s.field("deploy/web", image), output)
}

func TestASubchartsEditIsDeployedAfterARollback(t *testing.T) {
	s := newStack(t)
	s.release(", name: app")
	s.chart("app/charts/part", "part.yaml", configMap("part", "key: old"))
	s.up()
	s.helm("rollback app 1")
	s.chart("app/charts/part", "part.yaml", configMap("part", "key: new"))
	output := s.up()
	require.Equal(t, "new", s.field("cm/part", "data.key"), output)
}

func TestAReleaseMayRequireTheCRDOfAnEarlierOne(t *testing.T) {
	s := newStack(t)
	s.chart("operator")
	s.write("operator/crds/widgets.yaml", s.expand(widgetCRD))
	api := s.parse(widget("size: 1"))["apiVersion"].(string)
	s.chart("app", "widget.yaml", `{{ if not (.Capabilities.APIVersions.Has "`+api+`") }}{{ fail "install the operator first" }}{{ end }}`+"\n"+widget("size: 1"))
	s.declare(composite("helm.sh/v3:Release", "operator", "name: operator, chart: ./operator", ""),
		composite("helm.sh/v3:Release", "app", "name: app, chart: ./app", `dependsOn: ["${operator}"]`))
	s.pulumi("up --yes")
}

func TestADependencyOfAnImportedReleaseIsUpgraded(t *testing.T) {
	s := newStack(t)
	s.chart("app")
	s.chart("app/charts/part", "part.yaml", configMap("part", `version: "{{ .Chart.Version }}"`))
	depend := func(version string) {
		s.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: part, version: "+version+"}]}")
		s.write("app/charts/part/Chart.yaml", "{apiVersion: v2, name: part, version: "+version+"}")
	}
	depend("1.0.0")
	s.helm("install app ./app")
	s.declare(composite("helm.sh/v3:Release", "app", "name: app, chart: app", "import: $NS/app"))
	s.up()
	s.edit("import: $NS/app", "")
	depend("2.0.0")
	output := s.up()
	require.Equal(t, "2.0.0", s.field("cm/part", "data.version"), output)
}

func TestASlowRepairMakesNoNewPassword(t *testing.T) {
	s := newStack(t).waits()
	s.release(", name: app, skipAwait: true")
	s.edit("web:1", "missing:1")
	s.up()
	password := s.field("secret/password", "data.key")
	s.kubectl("delete deploy/web")
	s.edit("skipAwait: true", "timeout: 10")
	s.fails(up, "Deployment $NS/web is not")
	s.edit("timeout: 10", "skipAwait: true")
	s.up()
	s.has("secret/password", "data.key", password)
}
