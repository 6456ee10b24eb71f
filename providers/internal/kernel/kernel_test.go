package kernel

import "testing"

func TestParametersAreNamedAsSysctlNamesThem(t *testing.T) {
	for name, want := range map[string]string{
		"vm.swappiness":                    "vm/swappiness",
		"net.ipv4.conf.eth0/100.rp_filter": "net/ipv4/conf/eth0.100/rp_filter",
		"net/ipv4/conf/eth0.100/rp_filter": "net/ipv4/conf/eth0.100/rp_filter",
	} {
		if got := parameterPath(name); got != want {
			t.Errorf("%s is at %s, want %s", name, got, want)
		}
	}
}
