package testenv

import "testing"

func TestOnlyAWholeBlocklistLetsTestsGatherFactsOnACloud(t *testing.T) {
	const whole = `facts: { blocklist: ["EC2", "GCE", "az_metadata", "cloud"] }`
	for _, test := range []struct {
		vendor, config string
		mayAsk         bool
	}{
		{"LENOVO", "", false},
		{"Amazon EC2", "", true},
		{"Amazon EC2", whole, false},
		{"Amazon EC2", "# " + whole, true},
		{"Google", "facts.blocklist = [EC2]", true},
		{"Google", "facts.blocklist = [\n  cloud, az_metadata,\n  GCE, EC2\n]", false},
	} {
		root := WriteFiles(t, t.TempDir(), map[string]string{"sys/class/dmi/id/sys_vendor": test.vendor, "etc/facter/facter.conf": test.config})
		if got := mayAskACloud(root); got != test.mayAsk {
			t.Errorf("on %s with %q: got %t", test.vendor, test.config, got)
		}
	}
}
