package lang

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// ladder writes a definition for each of so many levels. THIS and BELOW stand for a level's number and the one before.
func ladder(levels int, definition string) string {
	var code strings.Builder
	for level := 1; level <= levels; level++ {
		code.WriteString(strings.NewReplacer("THIS", fmt.Sprint(level), "BELOW", fmt.Sprint(level-1)).Replace(definition) + "\n")
	}
	return code.String()
}

var (
	doublingVariants = "type A0 = Variant[Integer, Pattern[/a/]]\n" + ladder(40, "type ATHIS = Variant[ABELOW, NotUndef[ABELOW], Optional[ABELOW]]")
	doublingStructs  = "type A0 = Integer\n" + ladder(40, "type ATHIS = Struct[{a => ABELOW, b => ABELOW}]")
	doublingTwins    = "type A0 = Integer\ntype B0 = Integer\n" +
		ladder(40, "type ATHIS = Variant[Array[ABELOW], Hash[ABELOW, ABELOW]] type BTHIS = Variant[Array[BBELOW], Hash[BBELOW, BBELOW]]")
)

const (
	megabyte   = "$mb = sprintf('%1000000s', 'a')\n"
	deepArray  = "$deep = Integer[1, 60].reduce('x') |$inner, $i| { [$inner] }\n"
	manyZeroes = "$zeroes = Integer[1, 18].reduce([0]) |$half, $i| { $half + $half }\n"
)

func TestTypesWithCountlessPathsAnswer(t *testing.T) {
	for name, code := range map[string]string{
		"instance":   doublingVariants + "$holds = true !~ A40 and 1 =~ A40",
		"assignable": doublingVariants + "$holds = !(Boolean <= A40) and A39 <= A40",
		"twins":      doublingTwins + "$holds = A40 == B40 and !(A40 <= B39)",
		"keys":       doublingStructs + "$holds = {A40 => 1}[A40] == 1",
		"inference":  doublingTwins + "$holds = type([A40, B40, A39], reduced) =~ Type[Array]",
		"recursive":  "type T = Variant[Array[T], Tuple[T]]\n" + deepArray + "$holds = $deep !~ T",
		"patterns":   "type A0 = Pattern[/a/]\n" + ladder(40, "type ATHIS = Variant[ABELOW, BBELOW] type BBELOW = ABELOW") + "$holds = match('b', A40) == undef",
		"difference": "$all = Array(30000)\n$holds = $all - $all.map |$n| { $n + 0.0 } == []",
		"tree":       "$holds = Hash(Array(50000).map |$n| { [[$n], 1] }, tree).length == 50000",
	} {
		t.Run(name, func(t *testing.T) {
			program{"site": code + "\nunless $holds { fail('wrong answer') }"}.compile(t, Request{})
		})
	}
}

func TestMismatchOfAHugeTypeIsShort(t *testing.T) {
	for _, code := range []string{
		doublingVariants + "class c(A40 $x) {} class { 'c': x => true }",
		doublingStructs + "assert_type(A40, 's')",
	} {
		_, err := program{"site": code}.try(t, Request{})
		if mentions(t, err, "expects an A40"); len(err.Error()) > 2000 {
			t.Errorf("the message has %d bytes", len(err.Error()))
		}
	}
}

func TestWhatExpandsWithoutBoundIsRefused(t *testing.T) {
	for name, code := range map[string]string{
		"type as text": doublingStructs + `notice("${[A40]}")`,
		"deep aliases": "type A0 = Integer\n" + ladder(120, "type ATHIS = "+strings.Repeat("Array[", 200)+"ABELOW"+strings.Repeat("]", 200)) +
			"notice(A120 <= Data)",
		"init arguments": "Integer[1, 60].reduce(String) |$t, $i| { Init[String, $t, $t] }",
		"object types":   "Integer[1, 60].reduce(String) |$t, $i| { Object[{attributes => {a => $t, b => $t}}] }",
		"sprintf":        megabyte + "sprintf(Array(300).map |$i| { '%1$s' }.join, $mb)",
		"widths":         "String(Array(300), {Array => {format => '%a', string_formats => {Integer => '%999999d'}}})",
		"replacement":    megabyte + `regsubst($mb, /.+/, Array(300).map |$i| { '\0' }.join)`,
		"flatten":        manyZeroes + "flatten(" + strings.Repeat("$zeroes, ", 50) + ")",
		"bytes":          megabyte + "Array(Binary(Array(11).map |$i| { $mb }.join, '%s'))",
		"tree path":      manyZeroes + "Hash([[$zeroes, 1]], tree)",
		"tree paths":     manyZeroes + "Integer[1, 900].reduce($zeroes) |$inner, $i| { [$inner] }.tree_each",
		"iterators":      "$all = 9000000.reverse_each\nString([$all, $all])",
		"strftime":       "Timestamp(0).strftime(Array(30000).map |$i| { '%9999Y' }.join)",
		"pattern":        megabyte + `Regexp("${mb}${mb}")`,
	} {
		t.Run(name, func(t *testing.T) {
			_, err := program{"site": code}.try(t, Request{})
			mentions(t, err, "limit", "site.pp:")
		})
	}
}

func TestCancellingStopsBetweenTypeChecks(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	compiler := NewCompiler(program{"site": "$a = 1 =~ Integer"}.options(t))
	defer compiler.Close()
	if _, err := compiler.Compile(ctx, Request{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
