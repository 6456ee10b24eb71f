// Package shadowtools runs useradd and its kin for the user and group types.
package shadowtools

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/others"
	"github.com/tautcm/taut/providers/resource"
)

// turn spares our own calls the tools' slow retries on each other's locks.
var turn sync.Mutex

// Run runs one tool, which must succeed. The account files are never left half changed.
func Run(ctx context.Context, stdin []byte, argv ...string) error {
	turn.Lock()
	defer turn.Unlock()
	tool := command.Tool(argv...)
	tool.Stdin, tool.Uninterruptible = stdin, true
	_, err := tool.Output(ctx)
	return err
}

// Settle waits a moment for someone else's tool, which replaces the account files one after another.
func Settle(ctx context.Context) {
	const step, patience = 5 * time.Millisecond, 2 * time.Second
	for waited := time.Duration(0); waited < patience && ctx.Err() == nil && others.Holder("/etc/.pwd.lock") != ""; waited += step {
		time.Sleep(step)
	}
}

// Native says why a declaration is for Puppet's own provider, or is nil. Puppet heeds the libuser
// attributes only where libuser's tools are installed.
func Native(warner *kit.Warner, declaration *graph.Resource, tool string, libuserAttributes ...string) error {
	if provider := declaration.Params.Text("provider"); provider != "" && provider != tool {
		return kit.Unsupported("the provider %s", provider)
	}
	if declaration.Params.Has("members") && releaseDropsLibuser() {
		return kit.Unsupported("members")
	}
	if !command.Installed("luseradd") || !command.Installed("lgroupadd") {
		warner.NoEffect(declaration, "without libuser's tools", libuserAttributes...)
		return nil
	}
	for _, name := range libuserAttributes {
		if on, err := declaration.Params.Bool(name, false); on || err != nil {
			return kit.Unsupported("%s", name)
		}
	}
	return nil
}

// releaseDropsLibuser reports whether this is Red Hat 10 or Fedora, where a recent Puppet sets a group's
// members with groupmod instead.
func releaseDropsLibuser() bool {
	text, _ := os.ReadFile("/etc/redhat-release")
	_, version, _ := strings.Cut(string(text), "release ")
	var major int
	_, err := fmt.Sscanf(version, "%d", &major)
	return err == nil && major >= 10
}

// ValidField refuses text that would break a line of an account file. It does not quote the text.
func ValidField(attribute, text string) error {
	if strings.ContainsAny(text, ":\n\r\x00") {
		return fmt.Errorf("%s cannot hold a colon or a line break", attribute)
	}
	return nil
}

var numeric = regexp.MustCompile(`\A[-0-9]+\z`)

// Integer spells a number as the tools print it. Puppet reads digits as Ruby does, so that a leading 0 is
// octal, and leaves any other text for the tool to judge.
func Integer(attribute, text string) (spelled string, isNumber bool, err error) {
	if !numeric.MatchString(kit.Line(text)) {
		return text, false, nil
	}
	number, err := strconv.ParseInt(kit.Line(text), 0, 64)
	if err != nil {
		return "", false, fmt.Errorf("%s must be a whole number, with no leading 0 unless it is octal", attribute)
	}
	return strconv.FormatInt(number, 10), true, nil
}

// Created and Removed are the changes that make and delete an account.
var (
	Created = resource.Change{Property: "ensure", From: "absent", To: "present", Kind: resource.Missing}
	Removed = resource.Change{Property: "ensure", From: "present", To: "absent"}
)
