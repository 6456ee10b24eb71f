package lang

import (
	"fmt"
	"strings"
	"testing"
)

func repeated(n int, format string) string {
	var code strings.Builder
	for i := range n {
		fmt.Fprintf(&code, format+"\n", i)
	}
	return code.String()
}

// BenchmarkCompile shows whether each kind of program costs the same for a resource at any size.
func BenchmarkCompile(b *testing.B) {
	shapes := []struct {
		name string
		code func(n int) string
	}{
		{"files", func(n int) string {
			return repeated(n, "file { '/srv/%d': ensure => file, mode => '0644', content => 'line %[1]d' }")
		}},
		{"defines", func(n int) string {
			return `define site(Integer $port, String $root = "/srv/${title}") { file { $root: content => "${port}" } }` +
				fmt.Sprintf(`Integer[1, %d].each |$i| { site { "s${i}": port => $i } }`, n/2)
		}},
		{"chained", func(n int) string {
			return "notify { 'hub': }\n" + repeated(n, "Notify['hub'] -> file { '/srv/%d': require => Notify['hub'] }")
		}},
		{"collectors", func(n int) string {
			return repeated(n, "@user { 'u%d': } User <| title == 'u%[1]d' |> { groups +> 'g' }")
		}},
		{"contributions", func(n int) string {
			return plan + "plan { 'p': } define late() { Plan <| |> { dirs +> [$title] } }\n" + repeated(n, "late { 'l%d': }")
		}},
	}
	for _, shape := range shapes {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) { benchmarkCompile(b, shape.code(n), n) })
		}
	}
	b.Run("class-chain/1000", func(b *testing.B) { benchmarkCompile(b, classChain(1000), 2000) })
}

func benchmarkCompile(b *testing.B, code string, resources int) {
	b.Helper()
	options := program{"site": code}.options(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := NewCompiler(options).Compile(b.Context(), Request{}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*resources), "ns/resource")
}
