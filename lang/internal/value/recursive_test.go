package value

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func typeOver(aliases []Type, depth int) *rapid.Generator[Type] {
	leaves := rapid.SampledFrom(append([]Type{IntegerType, StringType, ScalarType}, aliases...))
	if depth == 0 {
		return leaves
	}
	inner := typeOver(aliases, depth-1)
	return rapid.OneOf(leaves, rapid.Map(inner, ArrayOf), rapid.Map(inner, Optional),
		rapid.Map(rapid.SliceOfN(inner, 2, 2), func(choices []Type) Type { return Variant(choices...) }))
}

// The checker keeps outcomes that rest on what it assumed of a recursive type, and must take them back if that fails.
func TestAssignabilityOfRecursiveAliasesAgreesWithTheirInstances(t *testing.T) {
	samples := Array{nil, Int(1), String("a"), Bool(true)}
	for i := 0; len(samples) < 24; i++ {
		samples = append(samples, Array{samples[i]})
	}
	rapid.Check(t, func(t *rapid.T) {
		aliases := make([]Type, 4)
		for i := range aliases {
			aliases[i] = NewAlias(fmt.Sprint("T", i))
		}
		for _, alias := range aliases {
			definition := Variant(IntegerType, ArrayOf(typeOver(aliases, 2).Draw(t, "element")), ArrayOf(typeOver(aliases, 1).Draw(t, "other")))
			if err := alias.(*Alias).Resolve(definition); err != nil {
				t.Fatal(err)
			}
		}
		var shared checker
		for _, to := range aliases {
			for _, from := range aliases {
				accepts := Assignable(to, from)
				if shared.accepts(to, from) != accepts {
					t.Fatalf("earlier comparisons changed whether %s accepts %s", to, from)
				}
				for _, v := range samples {
					if accepts && from.IsInstance(v) && !to.IsInstance(v) {
						t.Fatalf("%s accepts %s, but not its instance %s", to, from, Describe(v))
					}
				}
			}
		}
	})
}
