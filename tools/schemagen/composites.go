package main

import "maps"

var (
	asset     = property{Ref: "pulumi.json#/Asset"}
	anything  = property{Ref: "pulumi.json#/Any"}
	valuesMap = property{Type: "object", Additional: &anything, Description: "The chart's values."}
)

func listOf(item property, description string) property {
	return property{Type: "array", Items: &item, Description: description}
}

func helmType(name, description string) property {
	return property{Ref: "#/types/kubernetes:helm.sh/" + name, Description: description}
}

func joined(sets ...properties) properties {
	all := properties{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

func repositoryOpts(file property) objectSpec {
	return objectSpec{Type: "object", Properties: properties{
		"repo": text("The repository's URL."), "username": text("For basic authentication."),
		"password": {Type: "string", Secret: true, Description: "For basic authentication."},
		"caFile":   file, "certFile": file, "keyFile": file,
	}}
}

var helmTypes = map[string]objectSpec{
	"kubernetes:helm.sh/v3:RepositoryOpts": repositoryOpts(text("The path of a PEM file.")),
	"kubernetes:helm.sh/v4:RepositoryOpts": repositoryOpts(asset),
	"kubernetes:helm.sh/v4:PostRenderer": {Type: "object", Required: []string{"command"}, Properties: properties{
		"command": text("A program that reads the manifest and prints another."), "args": listOf(text(""), "Its arguments."),
	}},
	"kubernetes:helm.sh/v3:ReleaseStatus": {Type: "object", Required: []string{"status"}, Properties: properties{
		"name": text("The release's name."), "namespace": text("Its namespace."), "revision": {Type: "integer", Description: "Its newest revision."},
		"chart": text("The chart's name."), "version": text("The chart's version."), "appVersion": text("The version of what the chart deploys."),
		"status": text("Such as deployed or failed."),
	}},
}

var chartInputs = properties{
	"chart":            text("A folder, an archive, a URL, an OCI reference, or a name in a repository."),
	"version":          text("The chart's version, or a range. The default is the newest."),
	"name":             text("The release's name."),
	"namespace":        text("The release's namespace."),
	"values":           valuesMap,
	"valueYamlFiles":   listOf(asset, "Files of values, merged in order beneath `values`."),
	"devel":            toggle("Take prereleases too."),
	"dependencyUpdate": toggle("Fetch the dependencies that a chart's folder lacks."),
	"verify":           toggle("Check the chart's signature."),
	"skipCrds":         toggle("Leave out the chart's crds folder."),
	"skipAwait":        toggle("Do not wait for the objects to become ready."),
}

var releaseInputs = joined(chartInputs, properties{
	"repositoryOpts":           helmType("v3:RepositoryOpts", "Where to find the chart."),
	"keyring":                  text("The path of the keys for `verify`."),
	"description":              text("The revision's description."),
	"postrender":               text("A program that reads the manifest and prints another."),
	"timeout":                  {Type: "integer", Description: "Seconds that an operation may take."},
	"maxHistory":               {Type: "integer", Description: "How many revisions to keep. The default is all."},
	"allowNullValues":          toggle("Has no effect: nulls are always kept."),
	"atomic":                   toggle("Undo an install or upgrade that fails."),
	"cleanupOnFail":            toggle("Delete the objects that a failed upgrade has created."),
	"createNamespace":          toggle("Create the namespace if it does not exist."),
	"disableCRDHooks":          toggle("Run no hooks on upgrade."),
	"disableWebhooks":          toggle("Run no hooks on install and uninstall."),
	"disableOpenapiValidation": toggle("Do not check the objects against the cluster's schema first."),
	"forceUpdate":              toggle("On upgrade, also remove fields that were added by hand."),
	"lint":                     toggle("Fail on the errors of `helm lint`."),
	"recreatePods":             toggle("On upgrade, delete the workloads' pods."),
	"renderSubchartNotes":      toggle("Include the dependencies' notes."),
	"replace":                  toggle("Reuse the name of a release that has failed or was uninstalled."),
	"resetValues":              toggle("Cancel `reuseValues`."),
	"reuseValues":              toggle("On upgrade, merge the values over those of the deployed revision."),
	"takeOwnership":            toggle("Take over objects that exist and are not the release's."),
	"waitForJobs":              toggle("Wait for Jobs to complete."),
	"manifest":                 {Type: "object", Additional: &anything, Description: "Has no effect."},
	"resourceNames":            {Type: "object", Additional: new(listOf(text(""), "")), Description: "The release's objects, by kind."},
})

func component(description string, inputs properties, required ...string) resourceSpec {
	return resourceSpec{
		objectSpec:  objectSpec{Type: "object", Description: description, Properties: properties{"resources": listOf(anything, "The objects' resources.")}},
		IsComponent: true, RequiredInputs: required,
		Inputs: joined(inputs, properties{
			"resourcePrefix": text("What the names of the objects' resources begin with. The default is the component's name."),
			"skipAwait":      chartInputs["skipAwait"],
		}),
	}
}

// composites are the resources that are made of objects.
func composites() map[string]resourceSpec {
	return map[string]resourceSpec{
		"kubernetes:yaml/v2:ConfigFile": component("The objects in one file.", properties{"file": text("A path or a URL.")}, "file"),
		"kubernetes:yaml/v2:ConfigGroup": component("The objects in files, text and literals.", properties{
			"files": listOf(text(""), "Paths, globs and URLs."), "yaml": text("Manifests."), "objs": listOf(anything, "Objects."),
		}),
		"kubernetes:kustomize/v2:Directory": component("The objects of a kustomization.", properties{
			"directory": text("A folder or a git URL."), "namespace": text("For objects that name none."),
		}, "directory"),
		"kubernetes:helm.sh/v4:Chart": component("The objects of a chart, without a Helm release.", joined(chartInputs, properties{
			"repositoryOpts": helmType("v4:RepositoryOpts", "Where to find the chart."), "postRenderer": helmType("v4:PostRenderer", "Rewrites the manifest."),
			"keyring": asset, "plainHttp": toggle("Reach an OCI registry without TLS."),
			"includeHooks": toggle("With renderYamlToDirectory, write the hooks too."),
		}), "chart"),
		"kubernetes:helm.sh/v3:Release": {
			objectSpec: objectSpec{
				Type: "object", Description: "A Helm release.", Required: []string{"chart", "status"},
				Properties: joined(releaseInputs, properties{"status": helmType("v3:ReleaseStatus", "The newest revision.")}),
			},
			Inputs: joined(releaseInputs, properties{"compat": text("Has no effect.")}), RequiredInputs: []string{"chart"},
		},
	}
}
