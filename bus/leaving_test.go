package bus

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

// These test that a collector which may read one environment alone still learns of each node that leaves it.

// moverPolicy takes the environments in which the node "mover" may publish.
func moverPolicy(publish string) string {
	return fmt.Sprintf(`{version: 1, admins: [ops], nodes: [
		{names: [mover], publish: [%s]}, {names: [lb, web], publish: [production], read: [production]}]}`, publish)
}

func (s *site) setPolicy(text string) {
	check(s, os.WriteFile(s.options.PolicyFile, []byte(text), 0o600))
}

func TestACollectorThatWasAwayLearnsThatANodeHasLeft(t *testing.T) {
	t.Parallel()
	move := func(s *site, adjust ...func(*Options)) {
		mover := s.join("mover", adjust...)
		publish(s, mover, catalog("test", "Host[m]"))
		mover.Close()
	}
	wipe := func(s *site, policy string) {
		s.wipe()
		s.setPolicy(policy)
		s.start()
	}
	for name, leave := range map[string]func(s *site, vardir func(*Options), restore func()){
		"by a move":       func(s *site, _ func(*Options), _ func()) { move(s) },
		"by a retirement": func(s *site, _ func(*Options), _ func()) { must(s.admin("ops").Retire(s.Context(), "mover", false)) },
		"by a move that the broker has forgotten, and that the policy now forbids to undo": func(s *site, vardir func(*Options), _ func()) {
			move(s, vardir)
			wipe(s, moverPolicy("test"))
			move(s, vardir)
		},
		"by a move after a wipe, with a new vardir": func(s *site, _ func(*Options), _ func()) {
			wipe(s, moverPolicy("production, test"))
			move(s)
		},
		"by a move after a restore from before it came": func(s *site, _ func(*Options), restore func()) {
			restore()
			move(s)
		},
		"by a forced retirement after a wipe, with no entry in the policy": func(s *site, _ func(*Options), _ func()) {
			wipe(s, `{version: 1, admins: [ops], nodes: [{names: [lb, web], publish: [production], read: [production]}]}`)
			must(s.admin("ops").Retire(s.Context(), "mover", true))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSecureSite(t, moverPolicy("production, test"))
			move(s)
			restore := s.backUp()
			vardir, view := withViewFile(t), withViewFile(t)
			mover := s.join("mover", vardir)
			publish(t, mover, catalog("production", "Host[m]"))
			mover.Close()
			s.exporter("web", "production", "Host[w]")
			collector := s.join("lb", view)
			eventually(t, "m@mover/production w@web/production", hosts(t, collector, "production"))
			collector.Close()

			leave(s, vardir, restore)
			collector = s.join("lb", view)
			eventually(t, "w@web/production", hosts(t, collector, "production"))
			wantHealthy(t, collector)
		})
	}
}

func TestACollectorLearnsThatANodeHasLeftAndNotWhereTo(t *testing.T) {
	s := newSecureSite(t, moverPolicy("production, test"))
	mover, collector := s.exporter("mover", "production", "Host[m]"), s.join("lb")
	eventually(t, "m@mover/production", hosts(t, collector, "production"))
	publish(t, mover, catalog("test", "Host[m]", "Sshkey[k]"))
	eventually(t, "", hosts(t, collector, "production"))
	wantHealthy(t, collector)
	wantText(t, fmt.Sprint(homeAsSeenBy(t, s.admin("lb"), "mover")), fmt.Sprint(record.Home{State: record.Active, Elsewhere: true}))

	publish(t, mover, catalog("production", "Host[back]"))
	eventually(t, "back@mover/production", hosts(t, collector, "production"))
}

func TestAMoveThatWasNotFinishedPutsANodeInNoPool(t *testing.T) {
	s := newSecureSite(t, moverPolicy("production, test"))
	s.exporter("mover", "test", "Host[m]").Close()
	s.exporter("web", "production", "Host[w]")
	collector := s.join("lb")
	eventually(t, "w@web/production", hosts(t, collector, "production"))
	set := must(record.EncodeExports("production", catalog("production", "Host[m]").Exports))
	overwrite(t, s.admin("ops"), hostKey("production", "mover"), record.NewChange().Mark(set))
	stays(t, agreementWait+500*time.Millisecond, "w@web/production", hosts(t, collector, "production"))
	wantHealthy(t, collector)
	eventually(t, "w@web/production", hosts(t, s.join("lb"), "production"))
}

func TestAnImportEndsWhenItsNodePublishesOutOfSight(t *testing.T) {
	s := newSecureSite(t, moverPolicy("test"))
	importText(t, s.admin("ops"), `[{"certname": "mover", "type": "Host", "title": "i", "exported": true, "environment": "production"}]`)
	collector := s.join("lb")
	eventually(t, "i@mover/production", hosts(t, collector, "production"))
	s.exporter("mover", "test", "Host[m]")
	eventually(t, "", hosts(t, collector, "production"))
	wantHealthy(t, collector)
}

func TestLosingARightToReadEmptiesNoPool(t *testing.T) {
	t.Parallel()
	policy := func(rights string) string {
		return fmt.Sprintf(`{version: 1, admins: [ops], nodes: [{names: [web], publish: ["*"]}, {names: [lb], %s}]}`, rights)
	}
	const wide = "read: [production, test, unknown]"
	for _, narrow := range []string{"read: [test, unknown]", "read: [production, test]", wide + ", read_types: [file]"} {
		t.Run(narrow, func(t *testing.T) {
			s := newSecureSite(t, policy(wide))
			web := s.exporter("web", "test")
			publish(t, web, catalog("production", "Host[w]"))
			importText(t, s.admin("ops"), `[{"certname": "a", "type": "Host", "title": "i", "exported": true, "environment": "production"},
				{"certname": "b", "type": "Host", "title": "u", "exported": true}]`)
			collector := s.join("lb")
			pool := hosts(t, collector, "production")
			eventually(t, "i@a/production u@b/ w@web/production", pool)

			s.setPolicy(policy(narrow))
			wantFault(t, collector, "does not let lb read")
			stays(t, 200*time.Millisecond, "i@a/production u@b/ w@web/production", pool)

			publish(t, web, catalog("production", "Host[new]"))
			s.setPolicy(policy(wide))
			eventually(t, "i@a/production u@b/ new@web/production", pool)
			wantHealthy(t, collector)
		})
	}
}
