package heal

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// intact is a member with JetStream off, whose store holds the stream S up to a sequence.
func intact(name string, sequence uint64) Report {
	return Report{Name: name, HasStream: true, Stream: "S", Intact: true, Position: Position{Sequence: sequence}}
}

func empty(name string) Report { return Report{Name: name} }

func (r Report) running() Report { r.Running = true; return r }
func (r Report) full() Report    { r.Full = true; return r }
func (r Report) copied() Report  { r.Intact = false; return r }
func (r Report) aside() Report   { r.HasAside = true; return r }

func (r Report) of(stream string) Report     { r.Stream = stream; return r }
func (r Report) merged(stream string) Report { r.HasAside, r.MergedInto = true, stream; return r }
func (r Report) holding(count uint64) Report { r.Position.Records = count; return r }
func (r Report) led(leader string) Report    { r.Running, r.Leader = true, leader; return r }

func ofThree(self Report, peers ...Report) Situation {
	return Situation{Cluster: Cluster{Size: 3, Self: self, Peers: peers}}
}

func (s Situation) stuck() Situation { s.Stuck = true; return s }
func (s Situation) early() Situation { s.Early = true; return s }

func TestDecide(t *testing.T) {
	leader, follower := intact("b", 9).led("b"), intact("c", 9).led("b")
	alone := func(self Report) Situation { return Situation{Cluster: Cluster{Size: 1, Self: self}} }
	for name, c := range map[string]struct {
		Situation
		want Action
	}{
		"a lone broker runs":                      {alone(empty("a").full()), Run},
		"a lone broker takes over a member's":     {alone(intact("a", 1).of("").copied()), SetAside},
		"a lone broker that is stuck restarts":    {alone(intact("a", 1).running()).stuck(), Wait},
		"a member rejoins with its store":         {ofThree(intact("a", 5), leader, follower), Run},
		"a wiped member joins a leader":           {ofThree(empty("a"), leader, follower), Run},
		"but not while another is catching up":    {ofThree(empty("a"), leader, follower.copied()), Wait},
		"nor before it has merged its old store":  {ofThree(empty("a").aside(), leader, follower), Wait},
		"and does once it has":                    {ofThree(empty("a").merged("S"), leader, follower), Run},
		"a restored store does not vote":          {ofThree(intact("a", 5).copied(), leader, follower), SetAside},
		"nor one of an earlier stream":            {ofThree(intact("a", 5).of("old"), leader, follower), SetAside},
		"nor one that is ahead of the leader":     {ofThree(intact("a", 12), leader, follower), SetAside},
		"a running one may be ahead of a report":  {ofThree(intact("a", 12).led("b"), leader, follower), Run},
		"records that differ are set aside":       {ofThree(intact("a", 9).holding(3).led("b"), leader, follower), SetAside},
		"which cannot be told while it is off":    {ofThree(intact("a", 9), leader.holding(3), follower.holding(3)), Run},
		"a store that does not catch up":          {ofThree(intact("a", 5).led("b"), leader, follower).stuck(), SetAside},
		"a full member leaves it to the others":   {ofThree(intact("a", 9).led("b").full(), leader, follower), Wait},
		"unless they need it":                     {ofThree(intact("a", 9).led("b").full(), leader), Run},
		"a leader with no majority is none":       {ofThree(empty("a"), leader), Wait},
		"a member alone waits":                    {ofThree(intact("a", 5)), Wait},
		"it rides out a short partition":          {ofThree(intact("a", 5).running()), Run},
		"and keeps its store through a long one":  {ofThree(intact("a", 5).running()).stuck(), Wait},
		"two intact members elect":                {ofThree(intact("a", 5), intact("b", 6)), Run},
		"after giving the third a moment":         {ofThree(intact("a", 5), intact("b", 6)).early(), Wait},
		"three do at once":                        {ofThree(intact("a", 5), intact("b", 6), intact("c", 6)).early(), Run},
		"on full disks too":                       {ofThree(intact("a", 5).full(), intact("b", 5).full(), intact("c", 6).full()), Run},
		"a wiped member keeps out of an election": {ofThree(empty("a"), intact("b", 5), intact("c", 5)), Wait},
		"two that lag must not outvote the third": {ofThree(intact("a", 5), intact("b", 5), intact("c", 9).running()), SetAside},
		"an election that never ends":             {ofThree(intact("a", 5).running(), intact("b", 5).running(), empty("c")).stuck(), SetAside},
		"is only restarted with one absent":       {ofThree(intact("a", 5).running(), intact("b", 5).running()).stuck(), Wait},
		"two wiped members wait for the third":    {ofThree(empty("a"), empty("b")), Wait},
		"as do two restored ones":                 {ofThree(intact("a", 5).copied(), intact("b", 5).copied()), Wait},
		"the survivor of two wipes steps aside":   {ofThree(intact("a", 9).running(), empty("b"), empty("c")), SetAside},
		"but not while a disk is full":            {ofThree(intact("a", 9), empty("b").full(), empty("c")), Wait},
		"the wiped wait until it has":             {ofThree(empty("a"), empty("b"), intact("c", 9).running()), Wait},
		"then all found a stream":                 {ofThree(empty("a").aside(), empty("b"), empty("c").running()), Run},
		"which they give time":                    {ofThree(intact("a", 0).copied().running(), empty("b").running(), empty("c").running()), Run},
		"and give up if one of them is wiped":     {ofThree(intact("a", 0).copied().running(), empty("b"), empty("c")), SetAside},
	} {
		if got := Decide(c.Situation); got.Action != c.want || got.Reason == "" {
			t.Errorf("%s: got %+v, want action %d", name, got, c.want)
		}
	}
}

func anyReport(t *rapid.T, name string) Report {
	r := Report{Name: name, Running: rapid.Bool().Draw(t, "running"), Full: rapid.IntRange(0, 5).Draw(t, "full") == 0}
	if r.HasStream = rapid.Bool().Draw(t, "has stream"); r.HasStream {
		r.Stream = rapid.SampledFrom([]string{"S", "T", ""}).Draw(t, "stream")
		r.Intact = r.Stream != "" && rapid.Bool().Draw(t, "intact")
		r.Position.Sequence = rapid.Uint64Range(0, 2).Draw(t, "sequence")
	}
	if r.Running && r.Stream != "" {
		r.Leader = rapid.SampledFrom([]string{"", "a", "b", "c"}).Draw(t, "leader")
	}
	return r
}

// Raft is safe as long as only intact stores elect, or nobody has anything to lose.
func TestNoMemberStartsWhereItCouldOutvoteRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := ofThree(anyReport(t, "a"), anyReport(t, "b"), anyReport(t, "c"))
		s.Self.Running, s.Self.Leader = false, ""
		s.Peers = s.Peers[:rapid.IntRange(0, 2).Draw(t, "peers")]
		if Decide(s).Action != Run || s.Self.Intact {
			return
		}
		_, hasLeader := s.Leader()
		allEmpty := len(s.Peers) == 2 && !slices.ContainsFunc(s.members(), func(r Report) bool { return r.HasStream })
		if s.Self.HasStream || !hasLeader && !allEmpty {
			t.Fatalf("it starts in %+v", s)
		}
	})
}

func TestGathered(t *testing.T) {
	founded := func(name string) Report { return intact(name, 0).copied().led("a") }
	for name, c := range map[string]struct {
		Situation
		want bool
	}{
		"all have merged":             {ofThree(founded("a").merged("S"), founded("b"), founded("c")), true},
		"this one has not":            {ofThree(founded("a").aside(), intact("b", 0), founded("c")), false},
		"another has not":             {ofThree(founded("a"), founded("b").merged("earlier"), founded("c")), false},
		"another has an old stream":   {ofThree(founded("a"), founded("b"), intact("c", 4).of("earlier")), false},
		"one is out of touch":         {ofThree(founded("a"), founded("b")), false},
		"but another saw all of them": {ofThree(founded("a"), intact("b", 0)), true},
	} {
		if got := c.Gathered(); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func second(n int) time.Time { return time.Unix(1000+int64(n), 0) }

func (r Report) at(n int) Report { r.Asked = second(n); return r }

func TestAFollowerIsCurrentAsOfTheLastReportThatItHasReached(t *testing.T) {
	var p Progress
	for now, step := range []struct {
		own, leaders uint64
		currentAt    int
	}{{5, 5, 0}, {6, 8, 0}, {7, 10, 0}, {9, 12, 1}, {12, 14, 3}, {14, 14, 5}} {
		p.Observe(ofThree(intact("a", step.own).led("b"), intact("b", step.leaders).led("b").at(now)).Cluster, second(now))
		if !p.CurrentAt.Equal(second(step.currentAt)) {
			t.Fatalf("at %d it is current as of %v", now, p.CurrentAt)
		}
	}
}

func TestALeaderIsCurrentOnlyWhileAMajoritySaysSo(t *testing.T) {
	var p Progress
	self := intact("a", 5).led("a")
	p.Observe(ofThree(self, intact("b", 5).led("a").at(1), intact("c", 5).led("a").at(0)).Cluster, second(2))
	p.Observe(ofThree(self, intact("b", 6).led("c").at(3), intact("c", 6).led("c").at(3)).Cluster, second(3))
	p.Observe(ofThree(self).Cluster, second(4))
	if !p.CurrentAt.Equal(second(1)) {
		t.Errorf("it is current as of %v", p.CurrentAt)
	}
}

func TestStuck(t *testing.T) {
	waiting := ofThree(intact("a", 5).running(), intact("b", 5).running())
	stuckAt := func(situationAt func(now int) (Situation, bool)) int {
		var p Progress
		for now := range 60 {
			if s, awake := situationAt(now); awake {
				if p.Observe(s.Cluster, second(now)); p.Stuck(second(now)) {
					return now
				}
			}
		}
		return -1
	}
	for name, c := range map[string]struct {
		want        int
		situationAt func(now int) (Situation, bool)
	}{
		"nothing happens":   {13, func(int) (Situation, bool) { return waiting, true }},
		"it was frozen":     {43, func(now int) (Situation, bool) { return waiting, now < 5 || now >= 30 }},
		"it is catching up": {-1, func(now int) (Situation, bool) { return ofThree(intact("a", uint64(now)).running()), true }},
		"a member comes": {23, func(now int) (Situation, bool) {
			return ofThree(waiting.Self, waiting.Peers[:min(now/10, 1)]...), true
		}},
		"a member goes": {13, func(now int) (Situation, bool) {
			return ofThree(waiting.Self, waiting.Peers[min(now/10, 1):]...), true
		}},
	} {
		if got := stuckAt(c.situationAt); got != c.want {
			t.Errorf("%s: stuck after %d s, want %d", name, got, c.want)
		}
	}
}
