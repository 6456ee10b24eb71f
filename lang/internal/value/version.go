package value

import (
	"fmt"

	"github.com/tautcm/taut/lang/internal/value/semver"
)

// A SemVer is a semantic version.
type SemVer struct{ semver.Version }

// A SemVerRange is a range of semantic versions.
type SemVerRange struct{ semver.Range }

func (SemVer) Kind() string      { return "SemVer" }
func (SemVerRange) Kind() string { return "SemVerRange" }

func newSemVer(args Array) (Value, error) {
	text, isText := args.at(0).(String)
	if !isText || len(args) > 1 {
		natural := IntegerFrom(0)
		args, err := bind(args, 3, parameter{"major", natural}, parameter{"minor", natural}, parameter{"patch", natural},
			parameter{"prerelease", NonEmptyString}, parameter{"build", NonEmptyString})
		if err != nil {
			return nil, err
		}
		text = String(fmt.Sprintf("%d.%d.%d", args[0], args[1], args[2]))
		for i, separator := range []String{"-", "+"} {
			if qualifier, ok := args[3+i].(String); ok {
				text += separator + qualifier
			}
		}
	}
	version, err := semver.Parse(string(text))
	return SemVer{version}, err
}

func newSemVerRange(args Array) (Value, error) {
	if len(args) == 1 && NonEmptyString.IsInstance(args[0]) {
		versions, err := semver.ParseRange(ToString(args[0]))
		return SemVerRange{versions}, err
	}
	end := Variant(SemVerType, DefaultType)
	args, err := bind(args, 1, parameter{"min", end}, parameter{"max", end}, parameter{"exclude_max", BooleanType})
	if err != nil {
		return nil, err
	}
	var ends [2]*semver.Version
	for i := range ends {
		if given, ok := args[i].(SemVer); ok {
			ends[i] = &given.Version
		}
	}
	return SemVerRange{semver.Between(ends[0], ends[1], Truthy(args[2]))}, nil
}
