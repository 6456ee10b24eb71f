package bus

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// wantNextReload also shows that no other request came before the one for that node.
func wantNextReload(t *testing.T, client *Client, node string) {
	t.Helper()
	select {
	case reload := <-client.Reloads():
		if reload.Node != node || reload.By != "ops" {
			t.Fatalf("got %+v, want the reload of %s", reload, node)
		}
	case <-time.After(40 * time.Second):
		t.Fatalf("the reload of %s never came", node)
	}
}

func (s *site) askReload(node string) {
	s.Helper()
	admin := must(Connect(s.Context(), s.access("ops")))
	defer admin.Close()
	check(s, admin.AskReload(s.Context(), Reload{Node: node}))
}

func TestEachReloadArrivesOnceAndNoneFromBeforeTheNodeStarted(t *testing.T) {
	s := newSite(t)
	s.askReload("earlier")
	time.Sleep(500 * time.Millisecond) // a node knows its start by the broker's clock only to within a round trip
	client := s.join("web1")
	for _, node := range []string{"a", "b", "c"} {
		s.askReload(node)
	}
	for _, node := range []string{"a", "b", "c"} {
		wantNextReload(t, client, node)
	}
	s.askReload("a")
	wantNextReload(t, client, "a")
}

func TestARestoredBrokerReplaysNoReload(t *testing.T) {
	s := newSite(t)
	client := s.join("web1")
	s.askReload("in the backup")
	wantNextReload(t, client, "in the backup")
	s.stop()
	backup := filepath.Join(t.TempDir(), "store")
	check(t, os.CopyFS(backup, os.DirFS(s.options.StoreDir)))

	// The node is still reconnecting when this is asked for.
	s.wipe()
	s.start()
	s.askReload("after the wipe")
	wantNextReload(t, client, "after the wipe")

	s.wipe()
	check(t, os.CopyFS(s.options.StoreDir, os.DirFS(backup)))
	s.start()
	s.askReload("after the restore")
	wantNextReload(t, client, "after the restore")
}

func TestOnlyAnAdminCanAskForAReload(t *testing.T) {
	s := newSecureSite(t, `{version: 1, admins: [ops], nodes: [{names: ["*"], publish: ["*"], read: ["*"]}]}`)
	client := s.join("web1")
	wantError(t, s.admin("web2").AskReload(t.Context(), Reload{}), "only an admin may reload other nodes")
	s.askReload("web1")
	wantNextReload(t, client, "web1")
}
