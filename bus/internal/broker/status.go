package broker

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/broker/heal"
	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// statusAccount keeps those who ask for the status away from the records, so they may come at any time.
	statusAccount = "STATUS"
	statusServer  = "taut broker status server"
)

// Status is how the bus stands, as one member sees it.
type Status struct {
	// Size is how many members there should be.
	Size int `json:"size"`
	// Members starts with the one that answered. It lacks any that this one has never heard from.
	Members []Member `json:"members"`
}

// A Member is how one broker stands.
type Member struct {
	Name string `json:"name"`
	// Reachable is false for a member that has stopped answering. Only its name is then given.
	Reachable bool `json:"reachable"`
	Ready     bool `json:"ready"`
	// Reason says why it is not ready.
	Reason string `json:"reason,omitempty"`
	Leader bool   `json:"leader"`
	// Records counts the cleared ones too.
	Records   uint64 `json:"records"`
	Bytes     uint64 `json:"bytes"`
	FreeBytes int64  `json:"free_bytes"`
	// Full says that the disk has room only for writes that retire, withdraw or pause.
	Full        bool `json:"full"`
	Connections int  `json:"connections"`
	// These are zero for plain text.
	CertificateExpires    time.Time `json:"certificate_expires,omitzero"`
	AuthorityExpires      time.Time `json:"authority_expires,omitzero"`
	RevocationListExpires time.Time `json:"revocation_list_expires,omitzero"`
}

// counts are for the metrics.
type counts struct{ overLimit, diskFull, failures, setAside atomic.Uint64 }

// Status tells how this broker and its peers stand now.
func (b *Broker) Status() Status {
	self := b.describe(heal.Report{Full: b.dir.Space().Full()})
	if in := b.instance.Load(); in != nil {
		self = in.describe(in.report())
	}
	status := Status{Size: b.size, Members: []Member{self}}
	for _, peer := range b.peers.all() {
		if !peer.isFresh() {
			peer.Status = Member{Name: peer.Status.Name, Reason: "it does not answer"}
		}
		status.Members = append(status.Members, peer.Status)
	}
	return status
}

func (b *Broker) describe(report heal.Report) Member {
	ready, reason := b.readiness()
	expiry, _ := b.gate.expiry()
	return Member{
		Name: record.Token(b.name).Text(), Reachable: true, Ready: ready, Reason: reason,
		Leader: report.Leader == b.name, Records: report.Position.Records, Bytes: report.Position.Bytes,
		FreeBytes: b.dir.Space().Free, Full: report.Full,
		CertificateExpires: expiry.Certificate, AuthorityExpires: expiry.Authority, RevocationListExpires: expiry.RevocationList,
	}
}

func (in *instance) describe(report heal.Report) Member {
	member := in.broker.describe(report)
	if nodes, err := in.server.LookupAccount(nodesAccount); err == nil {
		member.Connections = nodes.NumLocalConnections()
	}
	return member
}

func (in *instance) serveStatus() error {
	conn, err := in.connect(statusServer)
	if err != nil {
		return err
	}
	_, err = conn.Subscribe(link.StatusSubject(in.server.ID()), func(request *nats.Msg) { respond(request, in.broker.Status()) })
	if err != nil {
		return err
	}
	return errors.Join(listenAsEveryName(conn), conn.Flush())
}

func statusPermissions() *server.Permissions {
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{link.StatusSubject("*")}},
		Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}},
	}
}

func (in *instance) registerForStatus(client server.ClientAuthentication, permissions *server.Permissions) bool {
	account, err := in.server.LookupAccount(statusAccount)
	if err == nil {
		client.RegisterUser(&server.User{Account: account, Permissions: permissions})
	}
	return err == nil
}
