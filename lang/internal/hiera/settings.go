package hiera

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
)

// Settings are those of Puppet's that change what a lookup gives. The zero value has Puppet 7's defaults.
type Settings struct {
	// PuppetVersion is 7 or 8.
	PuppetVersion int
	// Strict is "off", "warning" or "error".
	Strict string
	// DisableWarnings lists the kinds of warning to leave out, such as "deprecations".
	DisableWarnings string
	// DataBindingTerminus is "hiera", or "none" to keep the global layer for hiera() and its kin alone.
	DataBindingTerminus string
}

// SettingsFrom picks them from all of Puppet's settings.
func SettingsFrom(puppetVersion int, all map[string]string) Settings {
	terminus, isSet := all["data_binding_terminus"]
	if isSet && terminus == "" {
		terminus = "none"
	}
	return Settings{puppetVersion, all["strict"], all["disable_warnings"], terminus}
}

func (s Settings) isStrict() bool { return s.Strict == "error" }

func (s search) warnOnce(message string) {
	if s.ctx.Once("hiera: " + message) {
		s.ctx.Log(call.Warning, message)
	}
}

// ignore reports a file that Puppet passes over with a warning, unless strict is "error".
func (s search) ignore(problem string) error {
	if s.Settings.isStrict() {
		return errors.New(problem + " (this is an error because the setting strict is 'error')")
	}
	s.warnOnce(problem + " (it is ignored)")
	return nil
}

func (s search) deprecated(message string) {
	if s.Settings.Strict != "off" && !strings.Contains(s.Settings.DisableWarnings, "deprecations") {
		s.warnOnce(message)
	}
}

// Puppet never complains that one of these is undefined.
var alwaysDefined = regexp.MustCompile(`\A(facts|trusted|server_facts|0|[1-9]\d*)\z`)

// undefined decides what becomes of an interpolated variable that is not set. As in Puppet, the setting
// strict decides that, and strict_variables does not.
func (s search) undefined(k key, where place) error {
	newer := s.Settings.PuppetVersion >= 8
	switch {
	case alwaysDefined.MatchString(k.root):
	case newer && where == inLocator && s.configVersion == 5:
	case s.Settings.isStrict() && !s.classifying:
		return fmt.Errorf("there is no variable '%s' to interpolate, which is an error because the setting strict is 'error'", k.root)
	case where == inData && s.Settings.Strict != "off" && !strings.Contains(s.Settings.DisableWarnings, "undefined_variables"):
		s.warnOnce(fmt.Sprintf("the data interpolates %%{%s}, but there is no such variable", k.text))
	}
	return nil
}

// usesGlobalLayer tells whether this lookup may read the global layer.
func (s search) usesGlobalLayer() (bool, error) {
	switch terminus := s.Settings.DataBindingTerminus; {
	case s.legacy, terminus == "", terminus == "hiera":
		return true, nil
	case terminus == "none":
		return false, nil
	default:
		return false, fmt.Errorf("the data_binding_terminus '%s' is not supported; use hiera or none", terminus)
	}
}
