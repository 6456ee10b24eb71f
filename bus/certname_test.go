package bus

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tautcm/taut/bus/internal/record"
)

func importOf(certname string) string {
	return fmt.Sprintf(`[{"certname":%q,"type":"Host","title":"old","exported":true,"environment":"production"}]`, certname)
}

func TestANodeReplacesItsImportInAnyCase(t *testing.T) {
	t.Parallel()
	for node, imported := range map[string]string{"e1": "E1", "E1": "e1"} {
		t.Run(node, func(t *testing.T) {
			s := newSite(t)
			admin, view := s.admin("ops"), hosts(t, s.join("lb"))
			importText(t, admin, importOf(imported))
			eventually(t, "old@e1/production", view)
			web := s.join(node)
			eventually(t, "", hosts(t, web))
			publish(t, web, catalog("production", "Host[own]"))
			web.Close()
			eventually(t, "own@"+node+"/production", view)
			if nodes, _, err := admin.Nodes(t.Context(), nil); err != nil || len(nodes) != 1 {
				t.Errorf("nodes: %v, %v", nodes, err)
			}

			must(admin.Retire(t.Context(), imported, false))
			eventually(t, "", view)
			wantText(t, importText(t, admin, importOf(imported)), "{Resources:0 Nodes:0 Written:0 Unchanged:0 Withdrawn:0 Migrated:[] Retired:[e1]}")
			must(admin.Import(t.Context(), must(ReadImport(strings.NewReader(importOf(imported)))), true))
			eventually(t, "old@e1/production", view)
			s.exporter(node, "production", "Host[own]")
			wantText(t, importText(t, admin, importOf(imported)), "{Resources:0 Nodes:0 Written:0 Unchanged:0 Withdrawn:1 Migrated:[e1] Retired:[]}")
		})
	}
}

func TestAnImportStoredWithCapitalsKeepsItsSubject(t *testing.T) {
	s := newSite(t)
	admin, view := s.admin("ops"), hosts(t, s.join("lb"))
	key := hostKey("production", "E1")
	key.Writer = record.ByAdmin
	overwrite(t, admin, key, must(record.EncodeExports("production", catalog("", "Host[old]").Exports)))
	overwrite(t, admin, record.ImportsKey, must(record.Encode(record.Imports{Records: []record.Key{key}})))
	wantText(t, importText(t, admin, importOf("E1")), "{Resources:1 Nodes:1 Written:0 Unchanged:1 Withdrawn:0 Migrated:[] Retired:[]}")
	eventually(t, "old@E1/production", view)
	s.exporter("e1", "production", "Host[own]").Close()
	eventually(t, "own@e1/production", view)
	must(admin.Retire(t.Context(), "e1", false))
	eventually(t, "", view)
}

func TestRetiringAnOldSpellingSparesTheNewOne(t *testing.T) {
	s := newSite(t)
	s.exporter("E1", "production", "Host[old]").Close()
	s.exporter("e1", "production", "Host[new]").Close()
	admin := s.admin("ops")
	for range 2 {
		wantText(t, fmt.Sprint(must(admin.Retire(t.Context(), "E1", false)).Spared), "[e1]")
		eventually(t, "new@e1/production", hosts(t, s.join("lb")))
	}
	wantText(t, fmt.Sprint(must(admin.Retire(t.Context(), "e1", false)).Spared), "[]")
	importText(t, admin, "[]")
	wantError(t, errorOf(admin.Retire(t.Context(), "FLEET", false)), "no record")
}
