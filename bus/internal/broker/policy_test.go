package broker

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tautcm/taut/bus/internal/record"
)

const cleanPolicy = `version: 1
admins: [ops]
nodes:
  - names: ["*.prod"]
    publish: [production]
    read: [production, unknown]
    read_types: [haproxy::member]
`

func mustParse(t *testing.T, text string) *policy {
	t.Helper()
	p, err := parsePolicy([]byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return p
}

func TestAPolicyMeansTheSameHoweverItIsSaved(t *testing.T) {
	recase := strings.NewReplacer("ops", "OPS", ".prod", ".Prod", "production", "Production", "unknown", "Unknown", "haproxy::member", "Haproxy::Member")
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(cleanPolicy, "\n", "\r\n"),
		"capitals":     recase.Replace(cleanPolicy),
		"markers":      "---\n" + cleanPolicy + "---\n",
		"merged":       strings.Replace(cleanPolicy, "publish: [production]", "<<: {publish: [production]}", 1),
	} {
		for _, certname := range []string{"ops", "web.prod"} {
			want, _ := mustParse(t, cleanPolicy).permissions(certname)
			if got, err := mustParse(t, text).permissions(certname); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %s has other rights (%v)", name, certname, err)
			}
		}
	}
}

func TestABadPolicySaysWhatIsWrong(t *testing.T) {
	const entry = "version: 1\nnodes:\n- names: [a]\n  "
	for text, want := range map[string]string{
		"":                                    "must say `version: 1`",
		"version: 2":                          "must say `version: 1`",
		"version: one":                        "must say `version: 1`",
		"- a":                                 "line 1: expected the settings admins,",
		"Version: 1":                          `line 1: there is no setting "Version" here; did you mean 'version'?`,
		"version: 1\nadmins: ops":             "line 2: admins must be a list",
		"version: 1\nadmins: ['[']":           "syntax error in pattern",
		"version: 1\nadmins: [*.example.com]": "put quotes around",
		"version: 1\nnodes: {names: [a]}":     "line 2: nodes must be a list of entries",
		"version: 1\nnodes: [{read: [a]}]":    "entry 1 of nodes: it has no names",
		"version: 1\n---\nadmins: [a]":        "a second document",
		entry + "read: ['prod*']":             "neither one environment",
		entry + "read: [a]\n  read: [b]":      "already defined",
		entry + "read-types: [file]":          "did you mean 'read_types'?",
		entry + "read_types:":                 "line 4: read_types is blank",
		entry + "<<: {publish_types: }":       "line 4: publish_types is blank",
		entry + "publish_types: ['nagios_*']": "neither one type",
		entry + "max_size: 64":                "line 4: max_size must be a size such as",
		entry + "max_size: 0MB":               "line 4: max_size must be a size such as",
	} {
		if _, err := parsePolicy([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestThePolicySetsTheLimitForOneNode(t *testing.T) {
	const nodes = "nodes: [{names: [big.prod], max_size: 1 gb}, {names: ['*']}]\n"
	for text, want := range map[string][2]int64{
		"":                                      {32 << 20, 32 << 20},
		"version: 1\n" + nodes:                  {1 << 30, 32 << 20},
		"version: 1\nmax_size: 512KB\n" + nodes: {1 << 30, 512 << 10},
	} {
		g := &gate{}
		if text != "" {
			g.rules.Store(&rules{policy: mustParse(t, text)})
		}
		if got := [2]int64{g.maxSize(record.Name("big.prod")), g.maxSize(record.Name("web.prod"))}; got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

// In plain text a node chooses its own name, and with any policy what its home says.
func TestWhatANodeSaysOfItselfCannotWidenADraft(t *testing.T) {
	survey := Survey{nodes: map[string]surveyed{
		"*":                  {"test", []string{"*", "host]"}},
		"null":               {"null", []string{"null"}},
		"a\nadmins: [a] # ]": {"test", nil},
		"everywhere":         {"*", nil},
		"Web":                {"test", nil},
	}}
	text := survey.Draft("Bus")
	want := &policy{Version: 1, Admins: []string{"bus"}, Nodes: []entry{
		{Names: []string{"null"}, Publish: []string{"null"}, Read: []string{"null"}, PublishTypes: []string{"null"}},
		{Names: []string{`\*`, "a\nadmins: \\[a] # ]"}, Publish: []string{"test"}, Read: []string{"test"}, PublishTypes: []string{}},
	}}
	if got := mustParse(t, text); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v from\n%s", got, text)
	}
	for _, omission := range []string{`"everywhere" is left out`, `"Web" is left out`} {
		if !strings.Contains(text, omission) {
			t.Errorf("nothing says that %s:\n%s", omission, text)
		}
	}
}

func TestTheStarterLetsInOnlyItsAdmin(t *testing.T) {
	text := new(Survey).Draft("bus")
	if got := mustParse(t, text); !reflect.DeepEqual(got, &policy{Version: 1, Admins: []string{"bus"}}) {
		t.Errorf("got %+v", got)
	}
	if example := mustParse(t, strings.ReplaceAll(text, "\n#  ", "\n  ")); len(example.Nodes) != 1 {
		t.Errorf("its example gives %+v", example)
	}
}
