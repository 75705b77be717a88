// Package build says which release of Plumbline this is.
package build

import (
	"regexp"
	"runtime/debug"
	"strings"
)

// SDKVersion is the newest published SDK that the plugin is tested with. The engine warns about a
// plugin that reports less than the program's SDK.
const SDKVersion = "4.34.2"

// PluginVersion is what the plugin reports.
func PluginVersion() string { return SDKVersion + "+plumbline." + Release() }

var notInSemver = regexp.MustCompile(`[^0-9A-Za-z.-]+`)

// Release is Plumbline's own version, as the Go toolchain stamps it.
func Release() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || !strings.HasPrefix(info.Main.Version, "v") {
		return "dev"
	}
	return notInSemver.ReplaceAllString(info.Main.Version[1:], ".")
}
