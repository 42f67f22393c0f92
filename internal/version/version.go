// Package version says which montgpu the commands and the C library were built from.
package version

import (
	_ "embed"
	"regexp"
	"runtime/debug"
	"strings"
)

// number is also the Python package's, whose build reads the same file.
//
//go:embed VERSION
var number string

// commit is for a build in which Go records none:
//
//	-ldflags '-X github.com/montgpu/montgpu/internal/version.commit=COMMIT'
var commit string

// String returns such as "0.2.0 (commit a98d204)".
func String() string { return strings.TrimSpace(number) + " (commit " + Commit() + ")" }

// Commit returns the short name of the commit, with "-dirty" after it if files had been changed, or else "unknown".
func Commit() string {
	if commit != "" {
		return commit
	}
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return unknown
	}
	return commitOf(build)
}

const unknown = "unknown"

// pseudoVersion is how Go names a module at a commit that has no tag.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{7})[0-9a-f]{5}$`)

func commitOf(build *debug.BuildInfo) string {
	settings := map[string]string{}
	for _, s := range build.Settings {
		settings[s.Key] = s.Value
	}
	revision := settings["vcs.revision"]
	switch installed := pseudoVersion.FindStringSubmatch(build.Main.Version); {
	case revision != "" && settings["vcs.modified"] == "true":
		return revision[:7] + "-dirty"
	case revision != "":
		return revision[:7]
	case installed != nil:
		return installed[1]
	}
	return unknown
}
