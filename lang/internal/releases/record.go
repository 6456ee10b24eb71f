package releases

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/source"
)

// A subject is a type or fact file that taut has a Go copy of, and the files that make it up.
type subject struct {
	kind  Kind
	name  string
	files []string
}

var subjectsByModule = map[string][]subject{
	"puppetlabs-concat": {
		{Type, "concat_file", []string{"puppet/type/concat_file.rb", "puppet/type/concat_fragment.rb"}},
	},
	"puppetlabs-cron_core": {
		{Type, "cron", []string{"puppet/type/cron.rb", "puppet/provider/cron/crontab.rb", "puppet/provider/cron/filetype.rb"}},
	},
	"puppetlabs-host_core": {
		{Type, "host", []string{"puppet/type/host.rb", "puppet/provider/host/parsed.rb"}},
	},
	"puppetlabs-inifile": {
		{Type, "ini_setting", []string{
			"puppet/type/ini_setting.rb", "puppet/provider/ini_setting/ruby.rb",
			"puppet/util/ini_file.rb", "puppet/util/ini_file/section.rb", "puppet/util/external_iterator.rb",
		}},
	},
	"puppetlabs-mount_core": {
		{Type, "mount", []string{"puppet/type/mount.rb", "puppet/provider/mount.rb", "puppet/provider/mount/parsed.rb"}},
	},
	"puppetlabs-sshkeys_core": {
		{Type, "sshkey", []string{"puppet/type/sshkey.rb", "puppet/provider/sshkey/parsed.rb"}},
		{Type, "ssh_authorized_key", []string{"puppet/type/ssh_authorized_key.rb", "puppet/provider/ssh_authorized_key/parsed.rb"}},
	},
	"puppetlabs-stdlib": {
		{Type, "anchor", []string{"puppet/type/anchor.rb"}},
		{Type, "file_line", []string{"puppet/type/file_line.rb", "puppet/provider/file_line/ruby.rb"}},
		{Fact, "package_provider", []string{"facter/package_provider.rb"}},
		{Fact, "pe_version", []string{"facter/pe_version.rb"}},
		{Fact, "puppet_settings", []string{"facter/puppet_settings.rb", "facter/util/puppet_settings.rb"}},
		{Fact, "root_home", []string{"facter/root_home.rb"}},
		{Fact, "service_provider", []string{"facter/service_provider.rb"}},
	},
}

// TypesAndFacts gives the entries for the types and fact files of the release in a directory.
func TypesAndFacts(files *source.Reader, moduleDir string) Table {
	metadata := ReadMetadata(files, moduleDir)
	var table Table
	for _, s := range subjectsByModule[metadata.Name] {
		if digest := Digest(files, moduleDir+"/lib", s.files); digest != "" {
			table = append(table, Entry{Kind: s.kind, Name: s.name, Release: metadata.Version, Digest: digest, Files: s.files})
		}
	}
	return table
}

const heading = "# Versions of modules' code that taut's Go copies agree with. See docs/builtins.md.\n" +
	"# KIND NAME FIRST-RELEASE DIGEST FILE...\n"

// String gives the text of known.txt: each version once, under the first release that has it.
func (t Table) String() string {
	sorted := slices.SortedFunc(slices.Values(t), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), graph.CompareReleases(a.Release, b.Release))
	})
	var text strings.Builder
	text.WriteString(heading)
	written := map[string]bool{}
	for _, entry := range sorted {
		if !written[entry.Digest] {
			written[entry.Digest] = true
			text.WriteString(entry.String() + "\n")
		}
	}
	return text.String()
}
