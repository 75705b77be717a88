package main

func text(description string) property { return property{Type: "string", Description: description} }

func toggle(description string) property { return property{Type: "boolean", Description: description} }

var configKeys = properties{
	"kubeconfig":        text("A kubeconfig's path or its text. The default is the ambient one."),
	"context":           text("The kubeconfig's context to use."),
	"cluster":           text("The kubeconfig's cluster to use."),
	"namespace":         text("The namespace for objects that name none."),
	"clusterIdentifier": text("A name for the cluster. While it stays the same, the provider takes the cluster to be the same."),
	"driftPolicy":       text("What to do about drift: `repair` (the default), `strict` or `warn`."),
	"fieldValidation":   text("What an unknown field gets: `warn` (the default) or `strict`, an error."),

	"renderYamlToDirectory": text("Write manifests into this folder instead of a cluster."),
	"alwaysRender":          toggle("Write every manifest on every run."),

	"enableServerSideApply":       toggle("Let the server merge changes. The default is true."),
	"enableHelmHooks":             toggle("Make a Chart run its install and upgrade hooks."),
	"enablePatchForce":            toggle("Take over shared fields that the program changes."),
	"enableConfigMapMutable":      toggle("Update a ConfigMap's data in place instead of replacing it."),
	"enableSecretMutable":         toggle("Update a Secret's data in place instead of replacing it."),
	"upsertExistingObjects":       toggle("Let a new resource take over an object that already exists."),
	"deleteUnreachable":           toggle("Drop resources from state when their cluster is unreachable."),
	"skipUpdateUnreachable":       toggle("Leave resources as they are when their cluster is unreachable."),
	"skipAwait":                   toggle("Do not wait for objects to become ready."),
	"strictMode":                  toggle("Refuse the default provider, and any provider without a kubeconfig and a context."),
	"suppressDeprecationWarnings": toggle("Hide the server's warnings about deprecated APIs."),
	"suppressHelmHookWarnings":    toggle("Hide warnings about Helm hooks."),

	"kubeClientSettings":  {Ref: "#/types/kubernetes:index:KubeClientSettings", Description: "Limits on the API client."},
	"helmReleaseSettings": {Ref: "#/types/kubernetes:index:HelmReleaseSettings", Description: "Settings for Helm releases."},
}

var configTypes = map[string]objectSpec{
	"kubernetes:index:KubeClientSettings": {Type: "object", Properties: properties{
		"burst":   {Type: "integer", Description: "Requests that may be made at once."},
		"qps":     {Type: "number", Description: "Requests per second."},
		"timeout": {Type: "integer", Description: "Seconds that one request may take."},
	}},
	"kubernetes:index:HelmReleaseSettings": {Type: "object", Properties: properties{
		"driver":               text("Where Helm stores releases."),
		"pluginsPath":          text("Helm's plugin folder."),
		"registryConfigPath":   text("Helm's registry credentials."),
		"repositoryCache":      text("Helm's cache of repository indexes."),
		"repositoryConfigPath": text("Helm's list of repositories."),
	}},
}
