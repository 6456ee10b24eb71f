package stdlib

import (
	"fmt"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// deprecate does what Puppet's strict setting asks: it says nothing, warns, or fails.
func deprecate(c *call.Call, key, message string) error {
	switch strict, _ := c.Variable("settings::strict"); strict {
	case value.String("error"):
		return fmt.Errorf("%s (a deprecation is an error, because the setting strict is error)", message)
	case value.String("off"):
	default:
		warnOnce(c, key, message)
	}
	return nil
}

func warnOnce(c *call.Call, key, message string) {
	if c.Once("stdlib deprecation " + key) {
		c.Log(call.Warning, message)
	}
}

// deprecation takes a third argument since 9.2.0: false to warn whatever strict says.
func deprecation(r release) call.Function {
	signature := call.Takes(str, str)
	if r.since("9.2.0") {
		signature = signature.Maybe(boolean)
	}
	return signature.Does(func(c *call.Call) (value.Value, error) {
		if c.Arg(2) == value.Bool(false) {
			warnOnce(c, c.Text(0), c.Text(1))
			return nil, nil
		}
		return nil, deprecate(c, c.Text(0), c.Text(1))
	})
}

// shim makes the function that release 9 left under an old name, which calls the one under stdlib::.
func shim(r release, name string) call.Function {
	message := fmt.Sprintf("%s() is deprecated; use stdlib::%[1]s()", name)
	passesBlock := name == "merge" && r.since("9.3.0")
	return func(c *call.Call) (value.Value, error) {
		if c.Block != nil && !passesBlock {
			return nil, errDeclined
		}
		if r.since("9.2.0") {
			warnOnce(c, name, message)
		} else if err := deprecate(c, name, message); err != nil {
			return nil, err
		}
		return c.Invoke("stdlib::"+name, c.Args, c.Block)
	}
}
