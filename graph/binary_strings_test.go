package graph

import (
	"bytes"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

func TestABinaryStringIsWrittenAsPuppetDoesAndReadBackAsAString(t *testing.T) {
	hash := BinaryString("$6$salt")
	runtime.GC()
	params := Params{
		{"password", Sensitive{String(hash)}},
		{"nested", Deferred{"f", Array{Hash{{String("k"), String(hash)}}}}},
		{"equal", String("$6$salt")},
		{"part", String(hash[:3])},
		{"bytes", Binary("other")},
	}
	var written bytes.Buffer
	if err := WriteCatalog(&written, &Catalog{Resources: []*Resource{{Ref: NewRef("User", "a"), Params: params}}}); err != nil {
		t.Fatal(err)
	}
	const asBinary = `{"__ptype":"Binary","__pvalue":"JDYkc2FsdA=="}`
	for _, want := range []string{`"password":` + asBinary, `"k":` + asBinary, `"equal":"$6$salt"`, `"part":"$6$"`} {
		if !strings.Contains(written.String(), want) {
			t.Errorf("%s is not in %s", want, &written)
		}
	}
	read, err := ReadCatalog(&written)
	if err != nil {
		t.Fatal(err)
	}
	if got := read.Resources[0].Params; !reflect.DeepEqual(got, params) {
		t.Errorf("read back %v", got)
	}
}
