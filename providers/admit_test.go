package providers

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/providertest"
)

func TestTheTableOfTypesDecidesWhatIsNative(t *testing.T) {
	const native, fallback = "", "not implemented natively"
	inRuby := graph.Implementation{By: graph.ByRuby}
	release := func(version string) graph.Implementation {
		return graph.Implementation{By: graph.ByNative, Release: version}
	}
	registry := NewRegistry(providertest.Settings(t))
	defer registry.Close()
	for _, c := range []struct {
		types                       graph.Types
		typeName, title, attributes string
		want                        string
	}{
		{nil, "concat_file", "/a", `{"create_empty_file": false}`, native},
		{graph.Types{"Concat_file": release("10.0.0")}, "concat_file", "/a", `{"create_empty_file": false}`, native},
		{graph.Types{"Concat_file": release("7.3.2")}, "concat_file", "/a", `{"create_empty_file": false}`, "no attribute"},
		{graph.Types{"Concat_file": inRuby}, "concat_file", "/a", `{"novel": 1}`, fallback},
		{graph.Types{"Host": inRuby}, "resources", "host", `{"purge": true}`, fallback},
		{graph.Types{"Ssh_authorized_key": inRuby}, "user", "ann", `{"purge_ssh_keys": ["/keys"]}`, fallback},
		{graph.Types{"Ssh_authorized_key": inRuby}, "user", "ann", `{"purge_ssh_keys": false}`, native},
		{graph.Types{"Package": release("7")}, "package", "vim", `{"environment": ["A=b"]}`, "no attribute"},
		{graph.Types{"Package": release("8")}, "package", "vim", `{"environment": ["A=b"]}`, fallback},
		{graph.Types{"File": release("8")}, "file", "/a", `{"checksum": "etag"}`, fallback},
	} {
		declaration := providertest.Declare(t, c.typeName, c.title, c.attributes)
		site := providertest.Site(t, declaration)
		site.Catalog.Types = c.types
		err := registry.admit(site, declaration)
		if (err == nil) != (c.want == native) || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
