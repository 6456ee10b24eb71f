package harness

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// raceLog starts the name of each file of race reports. The detector adds a dot and the process id.
var raceLog string

func underRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// collectRaceReports has each taut that the tests start write its races to a file in dir as it finds
// them. An exit status would not do, since a daemon that is killed has none.
func collectRaceReports(dir string) error {
	raceLog = filepath.Join(dir, "race")
	// By default the detector also delays every exit by a second.
	return os.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+raceLog)
}

// takeRaceReports returns and removes the reports of the processes whose ids match a pattern.
func takeRaceReports(pid string) string {
	var reports strings.Builder
	paths, _ := filepath.Glob(raceLog + "." + pid)
	for _, path := range paths {
		reports.WriteString(ContentOf(path))
		_ = os.Remove(path)
	}
	return reports.String()
}
