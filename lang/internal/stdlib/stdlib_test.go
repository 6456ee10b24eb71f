package stdlib

import (
	"testing"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// installed is a compile whose module path holds a stdlib with this metadata.
type installed struct {
	call.Context
	metadata string
}

func (installed) ModuleDir(name string) (string, bool) { return "/modules/" + name, true }
func (i installed) ReadFile(string) ([]byte, error)    { return []byte(i.metadata), nil }

func TestStandInsApplyOnlyToKnownReleases(t *testing.T) {
	const ownFile = "/modules/stdlib/lib/puppet/functions/f.rb"
	release := func(version string) string { return `{"name": "puppetlabs-stdlib", "version": "` + version + `"}` }
	inRuby := func(*call.Call) (value.Value, error) { return value.String("from Ruby"), nil }
	for _, test := range []struct {
		function, file, metadata string
		isNative                 bool
	}{
		{"pick", ownFile, release("8.5.0"), true},
		{"pick", ownFile, "\uFEFF" + release("9.6.0"), true},
		{"merge", ownFile, release("8.6.0"), true},
		{"merge", ownFile, release("9.0.0"), false},
		{"pick", ownFile, release("4.25.0"), false},
		{"pick", ownFile, release("10.0.0"), false},
		{"pick", ownFile, release("8.5.0+patched"), false},
		{"pick", ownFile, release("8.5.1-local"), false},
		{"pick", ownFile, `{"name": "example-stdlib", "version": "8.5.0"}`, false},
		{"pick", ownFile, "", false},
		{"pick", "/modules/stdlib_extra/lib/puppet/functions/pick.rb", release("8.5.0"), false},
		{"pw_hash", ownFile, release("8.5.0"), false},
	} {
		ctx := installed{metadata: test.metadata}
		got, err := Prefer(ctx, test.function, test.file, inRuby)(&call.Call{Context: ctx, Args: value.Array{value.NewHash(0)}})
		if err != nil || (got != value.String("from Ruby")) != test.isNative {
			t.Errorf("%+v: got %v, %v", test, got, err)
		}
	}
}
