// Package need skips the tests that a machine cannot run, unless it must.
package need

import (
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// Or does nothing if missing is nil. Otherwise it skips the test and says why,
// or fails it if the comma-separated list in MONTGPU_REQUIRE names the feature.
func Or(t testing.TB, feature string, missing error) {
	t.Helper()
	if missing == nil {
		return
	}
	if slices.Contains(strings.Split(os.Getenv("MONTGPU_REQUIRE"), ","), feature) {
		t.Fatalf("MONTGPU_REQUIRE asks for %s: %v", feature, missing)
	}
	t.Skipf("needs %s: %v", feature, missing)
}

// NoRaceDetector skips a test of memory under the race detector, which allocates and maps some of its own.
func NoRaceDetector(t testing.TB) {
	t.Helper()
	build, _ := debug.ReadBuildInfo()
	if slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector uses memory of its own")
	}
}
