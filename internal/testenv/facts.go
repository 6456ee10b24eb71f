package testenv

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// NeedsBlocklist is the reason that a test gives when it could have Facter ask a cloud's metadata service.
const NeedsBlocklist = "needs Facter's cloud facts blocked in /etc/facter/facter.conf, as .ci/run does"

// MachineFacts needs taut to gather this machine's facts without asking a cloud's metadata service.
func MachineFacts(tb testing.TB) {
	tb.Helper()
	if MayAskACloud() {
		Skip(tb, NeedsBlocklist)
	}
}

// MayAskACloud reports whether code that reads $facts could make taut ask a cloud's metadata service.
func MayAskACloud() bool { return mayAskACloud("/") }

// cloudFirmware is wider than the signs by which taut knows a cloud.
var cloudFirmware = regexp.MustCompile(`(?i)amazon|google|microsoft|7783-7084`)

func mayAskACloud(root string) bool {
	for _, name := range []string{"sys_vendor", "bios_vendor", "bios_version", "product_name", "chassis_asset_tag"} {
		if text, _ := os.ReadFile(filepath.Join(root, "sys/class/dmi/id", name)); cloudFirmware.Match(text) {
			return !cloudFactsBlocked(root)
		}
	}
	return false
}

var (
	comment   = regexp.MustCompile(`(#|//).*`)
	blocklist = regexp.MustCompile(`blocklist"?\s*[:=]\s*\[[^]]*`)
	word      = regexp.MustCompile(`[\w.]+`)
)

func cloudFactsBlocked(root string) bool {
	config, _ := os.ReadFile(filepath.Join(root, "etc/facter/facter.conf"))
	blocked := word.FindAllString(blocklist.FindString(comment.ReplaceAllString(string(config), "")), -1)
	for _, group := range []string{"EC2", "GCE", "az_metadata", "cloud"} {
		if !slices.Contains(blocked, group) {
			return false
		}
	}
	return true
}
