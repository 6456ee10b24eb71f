package bus

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func TestARevokedBrokerIsDroppedByItsPeers(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	certificates, routes := t.TempDir(), []string{freeAddress(), freeAddress(), freeAddress()}
	var sites []*site
	for i, route := range routes {
		name := fmt.Sprint("broker", i)
		s := &site{TB: t, certificates: certificates, options: BrokerOptions{
			Listen: freeAddress(), PeerListen: route, Peers: []string{routes[(i+1)%3], routes[(i+2)%3]}, StoreDir: t.TempDir(),
			Certname: name, SSLDir: must(IssueCertificate(certificates, name, []string{"127.0.0.1"})), PolicyFile: policyFile(t, openPolicy),
		}}
		if i == 0 { // it never learns of its revocation
			s.options.SSLDir = t.TempDir()
			check(t, os.CopyFS(s.options.SSLDir, os.DirFS(filepath.Join(certificates, name))))
		}
		s.broker = must(Serve(s.options))
		t.Cleanup(s.stop)
		sites = append(sites, s)
	}
	inside := must(Join(Options{Access: Access{Local: sites[0].broker, Certname: "broker0"}}))
	defer inside.Close()
	web := sites[1].exporter("web", "production", "Host[before]")
	eventually(t, "before@web/production", hosts(t, inside))

	must(RevokeCertificate(certificates, "broker0"))
	eventually(t, "cut off", func() string {
		if len(inside.Health().Faults) == 0 {
			return "a member"
		}
		return "cut off"
	})
	publish(t, web, catalog("production", "Host[after]"))
	eventually(t, "after@web/production", hosts(t, sites[2].join("lb")))
	wantText(t, hosts(t, inside)(), "before@web/production")
}
