package value

import (
	"flag"
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tautcm/taut/graph"
)

// The seed is fixed unless -rapid.seed is given.
func init() { _ = flag.Set("rapid.seed", "1") }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func anyValue(depth int) *rapid.Generator[Value] {
	scalars := rapid.SampledFrom([]Value{
		nil, Default{}, String(""), String("a"), String("A"), Int(0), Int(1), Float(1), Bool(true), Binary("\xff"), Timespan(1e9),
		must(NewRegexp("a/")), must(ParseURI("http://a/b")), must(New(SemVerType, Array{String("1.2.3")})), Sensitive{String("a")},
		must(New(TimestampType, Array{Int(5)})), IntegerFrom(1), HashOf(StringType, ArrayOf(Enum("a", "b"))),
	})
	if depth == 0 {
		return scalars
	}
	return rapid.OneOf(scalars,
		rapid.Map(rapid.SliceOfN(anyValue(depth-1), 0, 3), func(items []Value) Value { return Array(items) }),
		rapid.Map(rapid.SliceOfN(anyValue(depth-1), 0, 6), func(items []Value) Value { return HashFrom(items...) }))
}

func TestAValueIsAnInstanceOfItsOwnType(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := anyValue(2).Draw(t, "value")
		if problem := Mismatch(TypeOf(v), v); problem != "" {
			t.Fatal(problem)
		}
	})
}

func TestValuesSurviveTheCatalog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := anyValue(2).Draw(t, "value")
		if back := FromGraph(must(graph.ParseValue(graph.AppendValue(nil, ToGraph(v))))); !Same(back, v) {
			t.Fatalf("%s came back as %s", Describe(v), Describe(back))
		}
	})
}

func TestIndexedHashesFindWhatScanningFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(anyValue(1), 3*smallHash, 4*smallHash).Draw(t, "keys")
		h := NewHash(0)
		for i, key := range keys {
			h.Set(key, Int(i))
		}
		for _, key := range keys {
			last := len(keys) - 1
			for !Same(keys[last], key) {
				last--
			}
			if got, _ := h.Clone().Get(key); got != Int(last) {
				t.Fatalf("%s gives %v, want %d", Describe(key), got, last)
			}
		}
	})
}

func TestIntegerArithmeticIsExactOrRefused(t *testing.T) {
	numbers := []int64{0, 1, -1, 2, -3, math.MaxInt32, 1 << 32, -1 << 32, math.MaxInt64, math.MinInt64, math.MinInt64 + 1}
	for op, exact := range map[string]func(z, x, y *big.Int) *big.Int{"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul} {
		for _, a := range numbers {
			for _, b := range numbers {
				want := exact(new(big.Int), big.NewInt(a), big.NewInt(b))
				if got, err := Arithmetic(op, Int(a), Int(b)); want.IsInt64() != (err == nil) || err == nil && got != Int(want.Int64()) {
					t.Errorf("%d %s %d: got %v, %v", a, op, b, got, err)
				}
			}
		}
	}
}

func TestMismatchPointsAtTheFault(t *testing.T) {
	mode := NewAlias("Mode")
	if err := mode.Resolve(Enum("present", "absent")); err != nil {
		t.Fatal(err)
	}
	user := Optional(ArrayOf(Struct(HashFrom(String("name"), StringType), HashFrom(String("ensure"), mode))))
	for want, fields := range map[string]*Hash{
		"at [0] lacks the key 'name'":                             HashFrom(),
		"at [0] has the unknown key 'nmae'; did you mean 'name'?": HashFrom(String("nmae"), String("a")),
		"at [0]['name'] expects a String, got a Sensitive":        HashFrom(String("name"), Sensitive{String("hunter2")}),
		"at [0]['ensure'] expects a Mode (Enum['absent', 'present']), got the String 'presnt'; did you mean 'present'?": HashFrom(
			String("ensure"), String("presnt")),
	} {
		if got := Mismatch(user, Array{fields}); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestMismatchHidesWhatWasMeantToBeSensitive(t *testing.T) {
	got := Mismatch(HashOf(StringType, Optional(SensitiveOf(StringType))), HashFrom(String("root"), String("hunter2")))
	if want := "at ['root'] expects an Optional[Sensitive[String]], got a String"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCircularAliases(t *testing.T) {
	first, second := NewAlias("First"), NewAlias("Second")
	if second.Resolve(Variant(first, StringType)) != nil || first.Resolve(Variant(second, IntegerType)) != nil {
		t.Fatal("aliases that each reach a real type were refused")
	}
	if !second.IsInstance(Int(1)) || first.IsInstance(Bool(true)) || Assignable(first, BooleanType) || !Assignable(second, first) {
		t.Error("the pair is not Variant[String, Integer]")
	}
	first, second = NewAlias("First"), NewAlias("Second")
	_ = second.Resolve(first)
	if err := first.Resolve(second); err == nil || !strings.Contains(err.Error(), "only in terms of itself") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkMismatch(b *testing.B) {
	wanted := Optional(HashOf(NonEmptyString, Variant(IntegerFrom(0), ArrayOf(Enum("a", "b")))))
	given := HashFrom(String("port"), Int(80), String("names"), Array{String("a"), String("b")})
	for b.Loop() {
		Mismatch(wanted, given)
	}
}
