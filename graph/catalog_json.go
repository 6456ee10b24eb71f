package graph

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/tautcm/taut/internal/memory"
)

// MaxCatalogBytes is the size of the largest catalog that is read.
const MaxCatalogBytes = 1 << 30

// ErrCatalogTooLarge is the refusal of a larger one.
var ErrCatalogTooLarge = errors.New("the catalog is larger than the limit of 1 GB")

// catalogFormat is the newest version of Puppet's catalog JSON.
const catalogFormat = 2

// WriteCatalog writes Puppet's catalog JSON, a resource to a line, with the node's exports beside
// its resources. Sensitive values are written in full, as Puppet writes them.
func WriteCatalog(w io.Writer, c *Catalog) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var version Value = String(c.Version)
	if n, err := strconv.ParseInt(c.Version, 10, 64); err == nil {
		version = Int(n)
	}
	head := appendObject(nil, Hash{
		{String("name"), String(c.Name)},
		{String("version"), version},
		{String("catalog_format"), Int(catalogFormat)},
		{String("environment"), String(c.Environment)},
		{String("tags"), stringArray(c.Tags)},
		{String("classes"), stringArray(c.Classes)},
	})
	// A bufio.Writer keeps its first error for Flush.
	_, _ = out.Write(head[:len(head)-1])
	binary := writtenStrings{}
	writeList(out, "resources", c.Resources, binary.appendResource)
	writeList(out, "edges", c.Edges, appendContainment)
	writeList(out, "exports", c.Exports, binary.appendResource)
	if len(c.Inclusions) > 0 {
		writeList(out, "inclusions", c.Inclusions, appendContainment)
	}
	if len(binary) > 0 {
		writeList(out, binaryStringsKey, binary.sorted(), appendString)
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

func writeList[T any](out *bufio.Writer, key string, items []T, appendItem func([]byte, T) []byte) {
	_, _ = out.WriteString(",\n\"" + key + "\":[")
	for i, item := range items {
		line := append(appendComma(out.AvailableBuffer(), i), '\n')
		_, _ = out.Write(appendItem(line, item))
	}
	_ = out.WriteByte(']')
}

func appendContainment(out []byte, edge Containment) []byte {
	out = appendString(append(out, `{"source":`...), edge.Container.String())
	out = appendString(append(out, `,"target":`...), edge.Member.String())
	return append(out, '}')
}

func stringArray(texts []string) Array {
	array := make(Array, len(texts))
	for i, text := range texts {
		array[i] = String(text)
	}
	return array
}

// AppendResource appends one resource as it stands in a catalog's JSON.
func AppendResource(out []byte, r *Resource) []byte {
	out = appendString(append(out, `{"type":`...), r.Ref.Type)
	out = appendString(append(out, `,"title":`...), r.Ref.Title)
	out = appendStrings(append(out, `,"tags":`...), r.Tags)
	out = strconv.AppendBool(append(out, `,"exported":`...), r.Exported)
	if r.Kind != "" {
		out = appendString(append(out, `,"kind":`...), string(r.Kind))
	}
	if r.Position.File != "" {
		out = appendString(append(out, `,"file":`...), r.Position.File)
	}
	if r.Position.Line > 0 {
		out = strconv.AppendInt(append(out, `,"line":`...), int64(r.Position.Line), 10)
	}
	if r.Position.Column > 0 {
		out = strconv.AppendInt(append(out, `,"column":`...), int64(r.Position.Column), 10)
	}
	if r.Origin != nil {
		out = appendString(append(out, `,"origin":{"node":`...), r.Origin.Node)
		out = append(appendString(append(out, `,"environment":`...), r.Origin.Environment), '}')
	}
	return append(appendParams(out, r.Params), '}')
}

func appendStrings(out []byte, texts []string) []byte {
	out = append(out, '[')
	for i, text := range texts {
		out = appendString(appendComma(out, i), text)
	}
	return append(out, ']')
}

func appendParams(out []byte, params Params) []byte {
	if len(params) == 0 {
		return out
	}
	var sensitive []string
	out = append(out, `,"parameters":{`...)
	for i, param := range params {
		v := param.Value
		if secret, ok := v.(Sensitive); ok {
			v, sensitive = secret.Value, append(sensitive, param.Name)
		}
		out = AppendValue(append(appendString(appendComma(out, i), param.Name), ':'), v)
	}
	out = append(out, '}')
	if len(sensitive) > 0 {
		out = appendStrings(append(out, `,"sensitive_parameters":`...), sensitive)
	}
	return out
}

// ReadCatalog reads Puppet's catalog JSON.
func ReadCatalog(r io.Reader) (*Catalog, error) {
	limited := &io.LimitedReader{R: memory.Reader{Reader: r}, N: MaxCatalogBytes + 1}
	input := bufio.NewReader(limited)
	if start, _ := input.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = input.Discard(len(byteOrderMark))
	}
	v, err := ReadValue(input)
	if limited.N == 0 {
		return nil, ErrCatalogTooLarge
	}
	if errors.Is(err, memory.ErrExhausted) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("the catalog is not valid JSON: %w", err)
	}
	return catalogFromValue(v)
}

const byteOrderMark = "\ufeff"

func catalogFromValue(v Value) (*Catalog, error) {
	object, _ := v.(Hash)
	if _, ok := object.Get("resources").(Array); !ok {
		return nil, errors.New(`this is not a catalog: it has no "resources" list`)
	}
	if format, _ := object.Get("catalog_format").(Int); format > catalogFormat {
		return nil, fmt.Errorf("catalog format %d is newer than this taut reads (%d)", format, catalogFormat)
	}
	c := &Catalog{
		Name:        Text(object.Get("name")),
		Version:     Text(object.Get("version")),
		Environment: Text(object.Get("environment")),
		Tags:        texts(object.Get("tags")),
		Classes:     texts(object.Get("classes")),
	}
	var err error
	if c.Resources, err = resourcesFromValue(object.Get("resources")); err != nil {
		return nil, err
	}
	if c.Exports, err = resourcesFromValue(object.Get("exports")); err != nil {
		return nil, err
	}
	binary := slices.Sorted(slices.Values(texts(object.Get(binaryStringsKey))))
	restoreBinaryStrings(c.Resources, binary)
	restoreBinaryStrings(c.Exports, binary)
	if c.Edges, err = edgesFromValue("edge", object.Get("edges")); err != nil {
		return nil, err
	}
	if c.Inclusions, err = edgesFromValue("inclusion", object.Get("inclusions")); err != nil {
		return nil, err
	}
	return c, nil
}

func edgesFromValue(noun string, list Value) ([]Containment, error) {
	var edges []Containment
	for i, item := range Flatten(list) {
		edge, _ := item.(Hash)
		container, containerErr := ParseRef(Text(edge.Get("source")))
		member, memberErr := ParseRef(Text(edge.Get("target")))
		if err := errors.Join(containerErr, memberErr); err != nil {
			return nil, fmt.Errorf("%s %d of the catalog: %w", noun, i+1, err)
		}
		edges = append(edges, Containment{container, member})
	}
	return edges, nil
}

func resourcesFromValue(list Value) ([]*Resource, error) {
	items := Flatten(list)
	if len(items) > MaxResources {
		return nil, fmt.Errorf("the catalog has %d resources; the limit is %d", len(items), MaxResources)
	}
	var resources []*Resource
	for i, item := range items {
		r, err := ResourceFromValue(item)
		if err != nil {
			return nil, fmt.Errorf("resource %d of the catalog: %w", i+1, err)
		}
		resources = append(resources, r)
	}
	return resources, nil
}

// ResourceFromValue reads one resource from the parsed form of what AppendResource wrote.
func ResourceFromValue(v Value) (*Resource, error) {
	object, _ := v.(Hash)
	typeName, _ := object.Get("type").(String)
	title, hasTitle := object.Get("title").(String)
	if typeName == "" || !hasTitle {
		return nil, errors.New(`a resource needs a "type" and a "title"`)
	}
	line, _ := object.Get("line").(Int)
	column, _ := object.Get("column").(Int)
	r := &Resource{
		Ref:      NewRef(string(typeName), string(title)),
		Kind:     Kind(Text(object.Get("kind"))),
		Tags:     texts(object.Get("tags")),
		Exported: object.Get("exported") == Bool(true),
		Position: Position{Text(object.Get("file")), int(line), int(column)},
	}
	if origin, ok := object.Get("origin").(Hash); ok {
		r.Origin = &Origin{Text(origin.Get("node")), Text(origin.Get("environment"))}
	}
	parameters, ok := object.Get("parameters").(Hash)
	if !ok && object.Get("parameters") != nil {
		return nil, r.Errorf(`"parameters" must be an object`)
	}
	sensitive := texts(object.Get("sensitive_parameters"))
	for _, entry := range parameters {
		name, value := Text(entry.Key), entry.Value
		if value == nil {
			continue
		}
		if slices.Contains(sensitive, name) {
			value = Sensitive{value}
		}
		r.Params = append(r.Params, Param{name, value})
	}
	return r, nil
}

func texts(v Value) []string {
	var list []string
	for _, item := range Flatten(Unwrap(v)) {
		list = append(list, Text(item))
	}
	return list
}
