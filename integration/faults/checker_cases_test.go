package faults

import (
	"errors"
	"strings"
	"testing"
)

// poolAt is the right pool for some generations.
func poolAt(at generations) string {
	var pool strings.Builder
	for exporter, generation := range at {
		for _, line := range linesOf(exporter, generation) {
			pool.WriteString(line + "\n")
		}
	}
	return pool.String()
}

func TestCheckerCatchesEachKindOfWrongPool(t *testing.T) {
	newest := generations{"web1": 6, "web2": 6, "web3": 6, retiree: 2}
	at := func(web1, web2, web3, retired int) string {
		return poolAt(generations{"web1": web1, "web2": web2, "web3": web3, retiree: retired})
	}
	edited := func(pool, from, to string) string { return strings.Replace(pool, from, to, 1) }
	start := at(2, 2, 2, 1)

	for _, test := range []struct {
		name  string
		pools []string
		// want is the fault of the last pool.
		want error
	}{
		{"rising, with gaps and repeats", []string{start, start, at(3, 2, 5, 1), at(6, 5, 6, 2)}, nil},
		{"a withdrawal and a return", []string{start, at(4, 3, 2, 1), at(5, 4, 2, 1)}, nil},
		{"empty", []string{start, ""}, errEmpty},
		{"empty from the start", []string{"\n"}, errEmpty},
		{"an exporter missing from the start", []string{poolAt(generations{"web1": 2, "web2": 2})}, errPartial},
		{"an exporter missing after its last withdrawal", []string{at(5, 2, 2, 1), at(4, 2, 2, 1)}, errPartial},
		{"one type missing", []string{start, edited(start, "web3/backend 2\n", "")}, errPartial},
		{"half a change", []string{start, edited(start, "web3/backend 2", "web3/backend 3")}, errPartial},
		{"half a withdrawal", []string{start, edited(start, "web2/fragment 2", "web2/fragment 3")}, errPartial},
		{"a line twice", []string{start, start + "web3/backend 2\n"}, errPartial},
		{"cut short", []string{start, strings.TrimSuffix(start, "\n")}, errPartial},
		{"one older while the others rise", []string{start, at(6, 6, 1, 1)}, errOlder},
		{"a withdrawn export back", []string{at(4, 2, 2, 1), at(3, 2, 2, 1)}, errOlder},
		{"a retired node back", []string{start, at(2, 2, 2, 2), start}, errOlder},
		{"a generation yet to come", []string{start, at(2, 2, 7, 1)}, errForeign},
		{"an unknown exporter", []string{start, start + "db1/fragment 1\n"}, errForeign},
	} {
		var writes []write
		for _, pool := range test.pools {
			writes = append(writes, write{pool: pool, newest: newest})
		}
		index, err := check(writes)
		if !errors.Is(err, test.want) || err != nil && index != len(writes)-1 {
			t.Errorf("%s: got %v for pool %d, want %v for the last", test.name, err, index, test.want)
		}
	}
}

func TestCheckerLetsACollectorThatForgotGoBackOnlySoFar(t *testing.T) {
	newest := generations{"web3": 9}
	for generation, want := range map[int]error{5: nil, 4: errOlder} {
		_, err := check([]write{
			{pool: poolAt(newest), newest: newest},
			{pool: poolAt(generations{"web3": generation}), newest: newest, forgotAfter: generations{"web3": 5}},
		})
		if !errors.Is(err, want) {
			t.Errorf("back to generation %d: got %v, want %v", generation, err, want)
		}
	}
}

func TestCheckerTakesOnlyTheNewestPoolForAgreement(t *testing.T) {
	newest := generations{"web2": 3, "web3": 2, retiree: 2}
	for _, test := range []struct {
		at     generations
		behind int
	}{
		{newest, 0},
		{generations{"web2": 3, "web3": 1}, 1},
		{generations{"web2": 3, "web3": 2, retiree: 1}, 1},
		{generations{}, 2},
	} {
		if got := behind(poolAt(test.at), newest); len(got) != test.behind {
			t.Errorf("at %v: got %q, want %d exporters behind", test.at, got, test.behind)
		}
	}
}
