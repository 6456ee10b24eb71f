package packages

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/resource"
)

type pkg struct {
	provider             *provider
	name, ensure, mark   string
	source, responseFile string
	conffiles            string
	options              []string

	viaDpkg, allowVirtual, allowCdrom, sensitive bool

	// seen is the record at the last look, and candidate what latest then meant. The turn guards both.
	seen      record
	candidate string
	// inVain is what was seen after the last operation, if that succeeded and still left ensure unmet.
	inVain *sighting
	// listsChanged says that the candidate may be out of date.
	listsChanged atomic.Bool
	watch        atomic.Pointer[subscriptions]
}

// A sighting is all that decides what an operation on a package would do.
type sighting struct {
	seen      record
	candidate string
}

func (k *pkg) removes() bool { return k.ensure == absent || k.ensure == purged }

func (k *pkg) pinned() bool { return !k.removes() && k.ensure != present && k.ensure != latest }

func (k *pkg) lookUp(db database) record {
	if k.allowVirtual {
		if r := db.providerOf(k.name, record.offers); r.name != "" {
			return r
		}
	}
	r := db.find(k.name)
	if !r.installed() && !k.removes() {
		r.standIn = db.providerOf(k.name, record.mayStandIn).name
	}
	return r
}

// target is the name to give the tools, which for a virtual package is that of the real one.
func (k *pkg) target() string {
	if k.allowVirtual && k.seen.offers(k.name) {
		return k.seen.name
	}
	return k.name
}

func (k *pkg) ensured() bool {
	switch k.ensure {
	case present:
		return k.seen.installed()
	case absent:
		return !k.seen.installed()
	case latest:
		return k.seen.installed() && k.seen.version == k.candidate
	}
	return strings.TrimPrefix(k.seen.state(), "0:") == strings.TrimPrefix(k.ensure, "0:")
}

func (k *pkg) differences() []resource.Change {
	if !k.ensured() {
		change := resource.Change{Property: "ensure", From: k.seen.state(), To: k.ensure}
		if k.ensure == latest && k.seen.installed() {
			change.To = k.candidate
		}
		if !k.removes() && !k.seen.installed() {
			change.Kind = resource.Missing
		}
		change.Recurs = k.whyItRecurs()
		return []resource.Change{change}
	}
	mark := none
	if k.seen.held() {
		mark = hold
	}
	if k.mark != "" && k.mark != mark {
		return []resource.Change{{Property: "mark", From: mark, To: k.mark}}
	}
	return nil
}

// whyItRecurs says why another operation would do no more than the last one, or is empty.
func (k *pkg) whyItRecurs() string {
	switch {
	case k.inVain == nil || *k.inVain != (sighting{k.seen, k.candidate}):
		return ""
	case k.seen.standIn != "" && !k.allowVirtual:
		return "it is a virtual package that " + k.seen.standIn + " provides; declare that, or set allow_virtual => true"
	}
	return "the package manager succeeds, and leaves it " + k.seen.state()
}

func (k *pkg) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	result := k.CheckBatch(ctx, []resource.Resource{k}, scope)[0]
	return result.Changes, result.Err
}

// Refresh does nothing, but as in Puppet it passes the event on.
func (k *pkg) Refresh(context.Context) ([]resource.Change, error) { return nil, nil }

func (k *pkg) CheckBatch(ctx context.Context, members []resource.Resource, scope resource.Scope) []resource.Result {
	if err := k.provider.turn.Acquire(ctx, 1); err != nil {
		return failAll(len(members), err)
	}
	defer k.provider.turn.Release(1)
	db, err := readDatabase()
	if err != nil {
		return failAll(len(members), err)
	}
	all := asPackages(members)
	var unsure []*pkg
	for _, member := range all {
		before := member.seen
		member.seen = member.lookUp(db)
		if member.listsChanged.Swap(false) || scope == resource.Everything || member.seen != before {
			member.candidate = ""
		}
		if member.needsCandidate() && !member.viaDpkg {
			unsure = append(unsure, member)
		}
	}
	aptErr := askApt(ctx, unsure)
	results := make([]resource.Result, len(all))
	for i, member := range all {
		switch {
		case !member.needsCandidate():
		case member.viaDpkg:
			results[i].Err = member.askSource(ctx)
		default:
			results[i].Err = errors.Join(errors.New("apt does not say which version is the latest"), aptErr)
		}
		if results[i].Err == nil {
			results[i].Changes = member.differences()
		}
	}
	return results
}

func (k *pkg) needsCandidate() bool {
	return k.ensure == latest && k.seen.installed() && k.candidate == ""
}

// askApt finds every candidate with one apt-cache, which takes long to start.
func askApt(ctx context.Context, members []*pkg) error {
	if len(members) == 0 {
		return nil
	}
	policy := command.Tool("apt-cache", "policy", "--")
	policy.SplitStderr, policy.MaxOutput = true, 64<<20
	for _, member := range members {
		policy.Argv = append(policy.Argv, member.target())
	}
	output, err := policy.Output(ctx)
	if err != nil {
		return err
	}
	candidates, name := map[string]string{}, ""
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, " ") {
			name = strings.TrimSuffix(line, ":\n")
		} else if version, ok := strings.CutPrefix(line, "  Candidate: "); ok && version != "(none)\n" {
			candidates[name] = strings.TrimSpace(version)
		}
	}
	for _, member := range members {
		// apt names a package of a foreign architecture in full, and a native one without it.
		for _, name := range []string{member.seen.name, member.seen.name + ":" + member.seen.architecture} {
			if version := candidates[name]; version != "" {
				member.candidate = version
			}
		}
	}
	return nil
}

var errNoSource = errors.New("the provider dpkg needs a .deb file in source")

func (k *pkg) askSource(ctx context.Context) error {
	if k.source == "" {
		return errNoSource
	}
	show := command.Tool("dpkg-deb", "--field", "--", k.source, "Version")
	show.SplitStderr = true
	version, err := show.Output(ctx)
	if err == nil {
		k.candidate = strings.TrimSpace(version)
	}
	return err
}

func asPackages(members []resource.Resource) []*pkg {
	all := make([]*pkg, len(members))
	for i, member := range members {
		all[i], _ = member.(*pkg)
	}
	return all
}

func failAll(count int, err error) []resource.Result {
	results := make([]resource.Result, count)
	for i := range results {
		results[i].Err = err
	}
	return results
}
