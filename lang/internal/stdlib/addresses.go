package stdlib

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// unusualAddress finds the spellings on which Ruby's IPAddr and netip part ways: brackets, zones,
// netmasks, line breaks, and IPv4 within IPv6.
var unusualAddress = regexp.MustCompile(`[\[%\n]|/.*\D|/0\d|:.*\.|^::(?i:ffff:)?\w+:\w+(?:/|$)|^0*:0*:0*:`)

// parseAddress reads an address, and applies its prefix length if it has one.
func parseAddress(v value.Value) (address netip.Addr, isValid bool, err error) {
	written := text(v)
	if !str.IsInstance(v) || unusualAddress.MatchString(written) {
		return address, false, errDeclined
	}
	if strings.Contains(written, "/") {
		network, err := netip.ParsePrefix(written)
		return network.Masked().Addr(), err == nil, nil
	}
	address, err = netip.ParseAddr(written)
	return address, err == nil, nil
}

func isAddress(allowV4, allowV6 bool) call.Function {
	return func(c *call.Call) (value.Value, error) {
		address, isValid, err := parseAddress(c.Args[0])
		return value.Bool(isValid && (allowV4 && address.Is4() || allowV6 && address.Is6())), err
	}
}

func encloseIPv6(c *call.Call) (value.Value, error) {
	var enclosed value.Array
	for _, item := range value.Flatten(c.Args[0]) {
		if item == nil {
			continue
		}
		switch address, isValid, err := parseAddress(item); {
		case err != nil:
			return nil, err
		case !isValid && item != value.String("*"):
			return nil, fmt.Errorf("%.80s is not an IP address", value.Describe(item))
		case address.Is6():
			item = value.String("[" + address.String() + "]")
		}
		enclosed = append(enclosed, item)
	}
	return value.SetOf(enclosed).Keys(), nil
}
