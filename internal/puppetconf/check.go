package puppetconf

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// honoured are the settings that taut acts on, besides those that are flags. Their texts must be sound.
var honoured = []string{
	"basemodulepath", "certdir", "default_manifest", "disable_per_environment_manifest",
	"environment_data_provider", "factpath", "hostcert", "hostprivkey", "ignoreschedules", "include_legacy_facts", "localcacert",
	"node_name_fact", "node_name_value", "path", "pluginfactdest", "postrun_command", "preprocess_deferred", "prerun_command", "route_file",
	"storeconfigs", "strict_environment_mode", "strict_variables", "trusted_external_command", "trusted_oid_mapping_file",
	"vendormoduledir",
}

// A restriction limits a setting that decides which catalog a node gets, or what becomes of it.
type restriction struct {
	name    string
	allowed []string
	advice  string
}

var restrictions = []restriction{
	{"strict", []string{"off", "warning", "error"}, "use off, warning or error"},
	{"data_binding_terminus", []string{"hiera", "none", ""}, "use hiera or none"},
	{"facts_terminus", []string{"facter"}, "use facter, or give a file of facts with --facts"},
	{"catalog_terminus", []string{"compiler", "rest"}, "use compiler, or give a catalog with --catalog"},
	{"default_file_terminus", []string{"file_server", "rest"}, "use file_server"},
	{"manifest", []string{""}, "set it in environment.conf, or set default_manifest"},
	{"config_version", []string{""}, "set it in environment.conf"},
	{"code", []string{""}, "give code with -e"},
	{"configprint", []string{""}, "Puppet would print settings and apply nothing"},
	{"genconfig", []string{"false"}, "Puppet would print settings and apply nothing"},
	{"genmanifest", []string{"false"}, "Puppet would print a manifest and apply nothing"},
	{"freeze_main", []string{"false"}, "taut does not forbid code outside classes"},
	{"default_schedules", []string{"true"}, "the schedules hourly, daily and the rest always exist"},
	{"rich_data", []string{"true"}, "taut's catalogs always keep rich data"},
	{"tasks", []string{"false"}, "taut compiles catalogs, and runs no tasks or plans"},
}

// Check refuses a setting that would give Puppet another result than taut, and a faulty one that taut
// acts on. The rest concern Puppet's server, enrolment, logs and state, and pass unread.
func (s *Settings) Check() error {
	var faults []error
	for _, name := range slices.Concat(honoured, HTTPSettings) {
		// Like Puppet, taut reads the proxy's port only if there is a proxy.
		if s.hasValue(name) && name != "http_proxy_port" {
			faults = append(faults, s.checkText(name))
		}
	}
	for _, r := range restrictions {
		written, err := s.Get(r.name)
		if err == nil && !slices.Contains(r.allowed, written) {
			err = fmt.Errorf("%s = %s is not supported; %s", s.place(r.name), written, r.advice)
		}
		faults = append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	return s.checkTogether()
}

func (s *Settings) checkText(name string) error {
	written, err := s.Get(name)
	if err != nil {
		return err
	}
	if _, err := kinds[name].parse(written); err != nil {
		return fmt.Errorf("%s is '%s', but %w", s.place(name), written, err)
	}
	return nil
}

// checkTogether refuses the combinations that Puppet refuses.
func (s *Settings) checkTogether() error {
	all := s.All()
	switch {
	case all["node_name_fact"] != "" && all["node_name_value"] != all["certname"]:
		return fmt.Errorf("%s cannot be set together with node_name_value", s.place("node_name_fact"))
	case strings.TrimSpace(all["node_name_value"]) == "" && all["certname"] != "":
		return fmt.Errorf("%s is empty; give it the node's name, or remove it", s.place("node_name_value"))
	case all["disable_per_environment_manifest"] == "true" && !filepath.IsAbs(all["default_manifest"]):
		return fmt.Errorf("%s needs default_manifest to be an absolute path", s.place("disable_per_environment_manifest"))
	}
	return nil
}
