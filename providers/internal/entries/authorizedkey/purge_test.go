package authorizedkey

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"

	. "github.com/tautcm/taut/providers/internal/providertest"
)

func TestAPurgeGoesByMoreThanTheComment(t *testing.T) {
	dir, user := t.TempDir(), strconv.Itoa(os.Geteuid())
	in := func(file, key string) string {
		return fmt.Sprintf(`{"user": %q, "target": "%s/%s", "type": "rsa", "key": %q}`, user, dir, file, key)
	}
	site := Site(t,
		Declare(t, "ssh_authorized_key", "desk", in("keys", "CURRENT")),
		Declare(t, "ssh_authorized_key", "laptop", in("keys", "NEXT")),
		Declare(t, "ssh_authorized_key", "linked", in("alias", "LINKED")),
		Declare(t, "ssh_authorized_key", "elsewhere", in("other", "OTHER")),
	)
	if err := os.Symlink("keys", dir+"/alias"); err != nil {
		t.Fatal(err)
	}
	Write(t, dir+"/keys", `ssh-rsa RETIRED desk
ssh-rsa CURRENT desk
no-pty ssh-rsa CURRENT desk
ssh-rsa LATER desk
ssh-rsa PREVIOUS laptop
ssh-rsa LINKED linked
ssh-rsa OTHER elsewhere
ssh-rsa A twice
ssh-rsa B twice
rsa-sha2-512 C odd type
ssh-rsa D
# ssh-rsa E comment
`)
	purge := NewPurger(Settings(t), site).Purge(user, func(context.Context) []string { return []string{dir + "/keys"} })
	if _, err := Sync(t, purge); err != nil {
		t.Fatal(err)
	}
	WantFile(t, dir+"/keys", "no-pty ssh-rsa CURRENT desk\nssh-rsa PREVIOUS laptop\nssh-rsa LINKED linked\n# ssh-rsa E comment\n")
}
