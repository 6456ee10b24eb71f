package broker

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/broker/heal"
	"github.com/tautcm/taut/internal/wakeup"
)

// Members ask each other for reports in the stream's account, which no node can reach. That needs only
// the routes, so it works while JetStream is off or stuck.
const (
	askSubject   = "MEMBERS.ask"
	reportPrefix = "MEMBERS.report."
	// peerVersion is the format of a peerReport.
	peerVersion = 1
	// lease is how long a report counts, and how long a member serves nodes without proof that it is current.
	lease = 4 * time.Second
)

// A peerReport is a member's answer to another.
type peerReport struct {
	Version int         `json:"version"`
	Report  heal.Report `json:"report"`
	Status  Member      `json:"status"`
	Clock   int64       `json:"clock"`
}

// peers holds the last report of each other member.
type peers struct {
	broker *Broker
	// epoch is what the times of questions are counted from.
	epoch time.Time

	mu      sync.Mutex
	reports map[string]peerReport
}

// reportSubject matches the answers to this instance's questions.
func (in *instance) reportSubject() string { return reportPrefix + in.server.ID() + ".*" }

// ask puts the time into the answers' subject. An answer that was held up, as by a frozen process, thus
// never passes for a fresh one.
func (p *peers) ask(in *instance) {
	reply := strings.TrimSuffix(in.reportSubject(), "*") + strconv.FormatInt(int64(time.Since(p.epoch)), 10)
	_ = in.conn.PublishRequest(askSubject, reply, nil) // a lost connection restarts the instance
}

func (in *instance) answerPeer(request *nats.Msg) {
	if strings.HasPrefix(request.Reply, reportPrefix+in.server.ID()) {
		return
	}
	report := in.report()
	respond(request, peerReport{peerVersion, report, in.describe(report), in.broker.clock.now()})
}

func (p *peers) receive(message *nats.Msg) {
	asked, err := strconv.ParseInt(message.Subject[strings.LastIndexByte(message.Subject, '.')+1:], 10, 64)
	var answer peerReport
	if err != nil || json.Unmarshal(message.Data, &answer) != nil || answer.Version != peerVersion {
		return
	}
	answer.Report.Asked = p.epoch.Add(time.Duration(asked))
	p.broker.clock.after(answer.Clock)
	p.mu.Lock()
	p.reports[answer.Report.Name] = answer
	p.mu.Unlock()
	wakeup.Send(p.broker.wake)
}

// all lists by name every member that has ever answered.
func (p *peers) all() []peerReport {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.reports), func(a, b peerReport) int { return strings.Compare(a.Report.Name, b.Report.Name) })
}

func (r peerReport) isFresh() bool { return time.Since(r.Report.Asked) < lease }

// cluster joins a member's own report to those that still count.
func (p *peers) cluster(self heal.Report) heal.Cluster {
	cluster := heal.Cluster{Size: p.broker.size, Self: self}
	for _, answer := range p.all() {
		if answer.isFresh() {
			cluster.Peers = append(cluster.Peers, answer.Report)
		}
	}
	return cluster
}

// report looks at the member afresh.
func (in *instance) report() heal.Report {
	b := in.broker
	state, known := b.dir.State(), b.standing()
	report := heal.Report{
		Name: b.name, Running: in.running, Full: b.dir.Space().Full(),
		HasStream: state.HasStream, Stream: state.Stream, Intact: state.Intact, Position: known.stoppedAt,
		HasAside: len(b.dir.Aside()) > 0, MergedInto: known.mergedInto,
	}
	if in.running {
		report.Leader, report.Position = in.observe()
	}
	if report.Stream == "" || in.failure.Load() != nil {
		report.Leader = ""
	}
	return report
}

// clusterHasRoom goes by the others' last reports. It takes this member to have room.
func (b *Broker) clusterHasRoom() bool { return b.peers.cluster(heal.Report{Running: true}).HasRoom() }
