package file

import (
	"cmp"
	"slices"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/selinux"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// labelParts are the attributes that make up an SELinux context.
var labelParts = [...]struct {
	attribute string
	in        func(*safefile.Label) *string
}{
	{"seluser", func(l *safefile.Label) *string { return &l.User }},
	{"selrole", func(l *safefile.Label) *string { return &l.Role }},
	{"seltype", func(l *safefile.Label) *string { return &l.Type }},
	{"selrange", func(l *safefile.Label) *string { return &l.Range }},
}

// labelling is how a resource manages SELinux contexts.
type labelling struct {
	// declared has the values of each of the labelParts. Any of them will do, and the first is the one that is set.
	declared        [len(labelParts)][]string
	ignoresDefaults bool
	// policy is as of the last check.
	policy selinux.Policy
}

// readLabelling leaves it nil where no context is managed: without SELinux, Puppet does nothing with them either.
func (s *spec) readLabelling(r *reader) {
	ignoresDefaults := r.flag("selinux_ignore_defaults", false)
	if !selinux.Enabled() || s.ensure == absent {
		return
	}
	l := &labelling{ignoresDefaults: ignoresDefaults}
	for i, part := range labelParts {
		l.declared[i] = r.Texts(part.attribute)
		if !ignoresDefaults || len(l.declared[i]) > 0 {
			s.labelling = l
		}
	}
}

// readPolicy begins a check. It reports whether the policy has changed since the last one.
func (f *file) readPolicy() (hasChanged bool) {
	if f.labelling == nil {
		return false
	}
	policy, err := selinux.Current()
	if err != nil && !f.labelling.ignoresDefaults {
		f.provider.warnOfLabels("files get no default SELinux context", err)
	}
	hasChanged = policy != f.labelling.policy
	f.labelling.policy = policy
	return hasChanged
}

// planLabel compares contexts. As in Puppet, a link has its own context even if it is followed.
func (f *file) planLabel(s *step, e *entry) error {
	// The label of a new entry is left to prepareLabel, since its folder may be yet to come.
	if f.labelling == nil || s.action == create {
		return nil
	}
	current, err := e.at.Label()
	if safefile.IsMissing(err) {
		return nil // It has just gone, which the watcher is about to report.
	} else if err != nil {
		return err
	}
	fileType := e.stat.Mode & unix.S_IFMT
	if e.real != e.at && s.action == keep {
		fileType = unix.S_IFLNK
	}
	if s.context, err = f.wantedLabel(s.goal.path, e.at, fileType, current); err != nil {
		return err
	}
	for _, part := range labelParts {
		if from, to := *part.in(&current), *part.in(&s.context); to != "" && to != from {
			s.relabellings = append(s.relabellings, f.changeAt(s.goal.path, part.attribute, from, to))
		}
	}
	return nil
}

// wantedLabel has the parts that are declared or have a default. It is zero on a file system without labels.
func (f *file) wantedLabel(path string, at *safefile.Place, fileType uint32, current safefile.Label) (safefile.Label, error) {
	var wanted safefile.Label
	if keepsLabels, err := selinux.KeepsLabels(at); err != nil || !keepsLabels {
		return wanted, err
	}
	if !f.labelling.ignoresDefaults {
		if f.provider.settings.PuppetVersion < 8 {
			path = at.Path() // Puppet 7 resolves the links on the way, and since 8.8 Puppet does not.
		}
		var err error
		if wanted, err = f.labelling.policy.LoadedDefault(path, fileType, current); err != nil {
			f.provider.warnOfLabels("some files get no default SELinux context", err)
		}
	}
	for i, part := range labelParts {
		choices := slices.Clone(f.labelling.declared[i])
		if part.attribute == "selrange" {
			for n, name := range choices {
				choices[n] = f.labelling.policy.RawRange(name)
			}
		}
		if held := *part.in(&current); slices.Contains(choices, held) {
			*part.in(&wanted) = held
		} else if len(choices) > 0 {
			// Another spelling of what the file has would be drift at every check.
			changed := current
			*part.in(&changed) = choices[0]
			if current != (safefile.Label{}) {
				changed, _ = selinux.Canonical(changed)
			}
			*part.in(&wanted) = cmp.Or(*part.in(&changed), choices[0])
		}
	}
	return wanted, nil
}

var fileTypeOfNew = map[kind]uint32{regular: unix.S_IFREG, folder: unix.S_IFDIR, link: unix.S_IFLNK}

// prepareLabel has whatever the job makes get its context before it is put in place.
func (j *job) prepareLabel() error {
	if j.labelling == nil {
		return nil
	}
	label := j.context
	if j.action == create {
		var err error
		if label, err = j.wantedLabel(j.goal.path, j.entry.at, fileTypeOfNew[j.goal.ensure], safefile.Label{}); err != nil {
			return err
		}
	}
	if label == (safefile.Label{}) {
		return nil
	}
	j.access.Relabel = &safefile.Relabel{Label: label, Refused: func(err error) {
		j.isLabelRefused = true
		j.provider.warnOfLabels(j.redact("cannot give "+j.goal.path+" the SELinux context "+label.String()), err)
	}}
	return nil
}

// relabel changes only the context, of the entry itself and not of what it may lead to.
func (j *job) relabel() error {
	access := noAccess
	access.Relabel = j.access.Relabel
	return j.entry.at.SetAccess(access)
}

// relabellingsMade leaves out those that the kernel refused.
func (j *job) relabellingsMade() []resource.Change {
	if !j.isLabelRefused {
		return j.relabellings
	}
	label, err := j.entry.at.Label()
	if err != nil {
		return nil
	}
	var made []resource.Change
	for _, part := range labelParts {
		for _, change := range j.relabellings {
			if change.Property == part.attribute && change.From != *part.in(&label) {
				made = append(made, change)
			}
		}
	}
	return made
}

// warnOfLabels says each thing once.
func (p *Provider) warnOfLabels(message string, cause error) {
	if _, isSaid := p.labelWarnings.LoadOrStore(message+cause.Error(), true); !isSaid {
		p.settings.Log.Warn(message, zap.Error(cause))
	}
}

func (f *file) watchPolicy(wake func()) {
	if f.labelling != nil {
		f.provider.policyWatch.Follow(f.provider.settings.Files, f, wake)
	}
}

func (f *file) unwatchPolicy() {
	if f.labelling != nil {
		f.provider.policyWatch.Leave(f)
	}
}

func (f *file) policySights() []watchers.Sight {
	if f.labelling == nil {
		return nil
	}
	return []watchers.Sight{f.provider.policyWatch.Sight()}
}
