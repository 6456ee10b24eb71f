package value

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/value/semver"
)

// runtimeAuthority is the name authority of every type that code declares.
const runtimeAuthority = "http://puppet.com/2016.1/runtime"

// A TypeSet is a versioned group of types, defined with TypeSet[{...}]. Finding its types by name is
// the evaluator's job.
type TypeSet struct {
	typeValue
	name, authority string
	version         Value // a SemVer, or undef
	// definition has its keys in the order that they are written out.
	definition *Hash
	// referenced holds the sets that this one refers to, by their names within it.
	referenced     *Hash
	lowerCaseNames map[string]bool // of its types
	size           Size            // as in objectType
}

// DeclareTypeSet starts a TypeSet. Define, BindReferences and Fill complete it, in that order.
func DeclareTypeSet(name string) *TypeSet {
	return &TypeSet{name: name, authority: runtimeAuthority, referenced: NewHash(0)}
}

var (
	simpleTypeName = regexp.MustCompile(`^[A-Z]\w*$`)
	hasScheme      = regexp.MustCompile(`[A-Za-z][-+.A-Za-z0-9]*:`)

	referenceShape = shapeOf(optionalKeys{"name_authority": StringType, "annotations": Optional(annotationsMap)},
		parameter{"name", StringType}, parameter{"version_range", Variant(NonEmptyString, SemVerRangeType)})
	typeSetShape = shapeOf(optionalKeys{
		"pcore_uri": StringType, "name_authority": StringType, "name": StringType, "version": Variant(NonEmptyString, SemVerType),
		"types":       sizedFrom(1, hashFamily, StringType, Variant(TypeType, objectShape)),
		"references":  sizedFrom(1, hashFamily, StringType, referenceShape),
		"annotations": Optional(annotationsMap),
	}, parameter{"pcore_version", Variant(NonEmptyString, SemVerType)})
)

// newTypeSet evaluates TypeSet[definition].
func newTypeSet(keys Array) (Value, error) {
	if len(keys) != 1 {
		return nil, errors.New("a TypeSet takes one hash, which defines it")
	}
	t := &TypeSet{size: new(Ruler).Measure(keys[0])}
	return t, t.Define(keys[0])
}

// Define reads the hash between the set's brackets.
func (t *TypeSet) Define(given Value) error {
	if problem := Mismatch(typeSetShape, given); problem != "" {
		return fmt.Errorf("the definition of a TypeSet %s", problem)
	}
	fields, _ := given.(*Hash)
	if err := checkSetNames(fields); err != nil {
		return err
	}
	if t.name == "" {
		t.name, t.authority = ToString(fields.At("name")), ToString(fields.At("name_authority"))
	}
	pcoreVersion, err := New(SemVerType, Array{fields.At("pcore_version")})
	if err != nil {
		return err
	}
	if version := pcoreVersion.(SemVer); version.Major != 1 || version.Prerelease != "" {
		return fmt.Errorf("the TypeSet %s needs pcore_version %s, and only 1.x is understood", t.name, version)
	}
	if version := fields.At("version"); version != nil {
		if t.version, err = New(SemVerType, Array{version}); err != nil {
			return err
		}
	}
	references, err := t.readReferences(fields)
	t.definition = fieldsOf("annotations pcore_uri pcore_version name_authority name version types references",
		fields.At("annotations"), fields.At("pcore_uri"), String(ToString(pcoreVersion)), String(t.authority),
		String(t.name), String(ToString(t.version)), fields.At("types"), references)
	t.lowerCaseNames = map[string]bool{}
	for name := range t.types().All() {
		t.lowerCaseNames[strings.ToLower(ToString(name))] = true
	}
	return err
}

// checkSetNames checks the names and addresses in a set's definition, or in one of its references.
func checkSetNames(fields *Hash) error {
	if name, ok := fields.At("name").(String); ok && !qualifiedName.MatchString(string(name)) {
		return fmt.Errorf("%s is not the name of a TypeSet, each part of which starts with a capital", shortened(name, 80))
	}
	for _, key := range []string{"pcore_uri", "name_authority"} {
		if address, ok := fields.At(key).(String); ok && !hasScheme.MatchString(string(address)) {
			return fmt.Errorf("the %s of a TypeSet must be a URI, not %s", key, shortened(address, 80))
		}
	}
	for _, key := range []string{"types", "references"} {
		byName, _ := fields.At(key).(*Hash)
		for name := range byName.All() {
			if !simpleTypeName.MatchString(ToString(name)) {
				return fmt.Errorf("each name among the %s of a TypeSet must be one capitalised word, not %s", key, shortened(name, 80))
			}
		}
	}
	return nil
}

// readReferences returns the references as they are written out, or undef if there are none.
func (t *TypeSet) readReferences(definition *Hash) (Value, error) {
	given, ok := definition.At("references").(*Hash)
	if !ok {
		return nil, nil
	}
	types, _ := definition.At("types").(*Hash)
	references := NewHash(given.Len())
	rangesBySet := map[string][]semver.Range{}
	for name, spec := range given.All() {
		fields, _ := spec.(*Hash)
		if err := checkSetNames(fields); err != nil {
			return nil, err
		}
		if types.Has(name) {
			return nil, fmt.Errorf("the TypeSet %s has both a type and a reference named %s", t.name, name)
		}
		versions, err := New(SemVerRangeType, Array{fields.At("version_range")})
		if err != nil {
			return nil, err
		}
		authority := fields.At("name_authority")
		if authority == String(t.authority) {
			authority = nil
		}
		set := ToString(authority) + "/" + ToString(fields.At("name"))
		for _, earlier := range rangesBySet[set] {
			if earlier.Overlaps(versions.(SemVerRange).Range) {
				return nil, fmt.Errorf("the TypeSet %s refers to %s twice, with version ranges that overlap", t.name, fields.At("name"))
			}
		}
		rangesBySet[set] = append(rangesBySet[set], versions.(SemVerRange).Range)
		references.Set(name, fieldsOf("annotations name_authority name version_range",
			fields.At("annotations"), authority, fields.At("name"), String(ToString(versions))))
	}
	return references, nil
}

// BindReferences connects a declared set to those that it refers to. find returns nil for an unknown name.
func (t *TypeSet) BindReferences(find func(name string) Type) error {
	references, _ := t.definition.At("references").(*Hash)
	for localName, spec := range references.All() {
		fields, _ := spec.(*Hash)
		name := ToString(fields.At("name"))
		other, isSet := find(name).(*TypeSet)
		if !isSet || fields.At("name_authority") != nil {
			return fmt.Errorf("the TypeSet %s refers to %s, and there is no such TypeSet", t.name, name)
		}
		versions, _ := New(SemVerRangeType, Array{fields.At("version_range")})
		if fits, _, _ := CaseMatch(other.version, versions); !fits {
			return fmt.Errorf("the TypeSet %s needs version %s of %s, which is at %s", t.name, versions, name, Describe(other.version))
		}
		t.referenced.Set(localName, other)
	}
	return nil
}

// Fill puts in one of the set's types, which could not be made before the set had its definition.
func (t *TypeSet) Fill(name string, member Type) { t.types().Set(String(name), member) }

// Has reports whether the set defines a type of that name, in any case.
func (t *TypeSet) Has(name string) bool { return t.lowerCaseNames[strings.ToLower(name)] }

// FullName translates a name from within the set: Car may be one of its own types, and Vehicles::Car
// one of a set that it refers to. It is empty for any other name.
func (t *TypeSet) FullName(name string) string {
	set := t
	for name != "" {
		if set.Has(name) {
			return set.name + "::" + name
		}
		first, rest, _ := strings.Cut(name, "::")
		references := set.referenced.Entries()
		i := slices.IndexFunc(references, func(entry Entry) bool { return Equal(entry.Key, String(first)) })
		if i < 0 {
			return ""
		}
		set, name = references[i].Value.(*TypeSet), rest
	}
	return set.name
}

func (t *TypeSet) types() *Hash {
	types, _ := t.definition.At("types").(*Hash)
	return types
}

// localName is the name that a type has within the set, or through one of its references. It is empty if there is none.
func (t *TypeSet) localName(wanted Type) string {
	ownName := func(set *TypeSet) string {
		for name, member := range set.types().All() {
			if member == wanted {
				return ToString(name)
			}
		}
		return ""
	}
	for prefix, other := range t.referenced.All() {
		if name := ownName(other.(*TypeSet)); name != "" && other != t {
			return ToString(prefix) + "::" + name
		}
	}
	return ownName(t)
}

func (t *TypeSet) String() string { return standaloneText(t) }

// IsInstance is true of every set, as in Puppet.
func (t *TypeSet) IsInstance(v Value) bool {
	_, isSet := v.(*TypeSet)
	return isSet || v == plainTypes[typeSetFamily]
}
