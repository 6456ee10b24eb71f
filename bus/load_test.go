package bus

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
)

func TestOneNameHasALimitedNumberOfConnections(t *testing.T) {
	const limit = 16
	s := newSecureSite(t, testPolicy)
	web := s.exporter("web.prod", "production", "Host[a]")
	var last *nats.Conn
	for range limit - 1 {
		last, _ = s.raw("web.prod")
	}
	connectOneMore := func() string {
		config := must(pki.Identity{Dir: s.access("web.prod").SSLDir, Name: "web.prod"}.ClientConfig("127.0.0.1"))
		conn, err := nats.Connect(s.options.Listen, nats.Secure(config))
		if err != nil {
			return "refused"
		}
		conn.Close()
		return "admitted"
	}
	wantText(t, connectOneMore(), "refused")

	// The daemon that was there first, other nodes and admins go on.
	publish(t, web, catalog("production", "Host[b]"))
	eventually(t, "b@web.prod/production", hosts(t, s.join("lb.prod"), "production"))
	for range limit + 1 {
		s.raw("ops")
	}

	last.Close()
	eventually(t, "admitted", connectOneMore)
}

func TestOneNodeHasALimitedNumberOfConsumers(t *testing.T) {
	const limit = 2000
	s := newSecureSite(t, testPolicy)
	s.exporter("web.prod", "production", "Host[a]")
	conn, _ := s.raw("web.test")
	const filter = "taut.*.test.host.*"
	create := func(name string) string {
		subject, request := consumerRequest(name, filter, `"filter_subject":"`+filter+`","mem_storage":true,"inactive_threshold":600000000000`)
		answer := string(must(conn.Request(subject, request, time.Minute)).Data)
		switch {
		case strings.Contains(answer, `"created"`):
			return "made"
		case strings.Contains(answer, "the limit for one node"):
			return "refused"
		}
		return answer
	}
	for i := range limit {
		if got := create(fmt.Sprint("c", i)); got != "made" {
			t.Fatalf("consumer %d: %s", i, got)
		}
	}
	wantText(t, create("more"), "refused")
	eventually(t, "a@web.prod/production", hosts(t, s.join("lb.prod"), "production"))

	// Deleting one makes room for one.
	must(conn.Request(record.API+"CONSUMER.DELETE.TAUT.c0", nil, time.Minute))
	eventually(t, "made", func() string { return create("more") })
	wantText(t, create("yet-more"), "refused")
}

func TestOneConnectionHasALimitedNumberOfSubscriptions(t *testing.T) {
	s := newSecureSite(t, testPolicy)
	conn, refusals := s.raw("web.test")
	for range 2101 {
		must(conn.SubscribeSync(conn.NewInbox()))
	}
	wantRefusal(t, refusals, "maximum subscriptions")
}
