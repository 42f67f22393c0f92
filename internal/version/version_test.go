package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCommitOfEachKindOfBuild(t *testing.T) {
	revision := debug.BuildSetting{Key: "vcs.revision", Value: "a98d204f00112233445566778899aabbccddeeff"}
	for want, build := range map[string]*debug.BuildInfo{
		"a98d204":       {Settings: []debug.BuildSetting{revision, {Key: "vcs.modified", Value: "false"}}},
		"a98d204-dirty": {Settings: []debug.BuildSetting{revision, {Key: "vcs.modified", Value: "true"}}},
		"3e20746":       {Main: debug.Module{Version: "v0.0.0-20261229101500-3e20746abcde"}},
		"unknown":       {Main: debug.Module{Version: "(devel)"}},
	} {
		assert.Equal(t, want, commitOf(build))
	}
}

func TestTheLinkerCanNameTheCommit(t *testing.T) {
	commit = "be21b61"
	defer func() { commit = "" }()
	assert.Regexp(t, `^\d+\.\d+\.\d+ \(commit be21b61\)$`, String())
}
