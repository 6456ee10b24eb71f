package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/resource"
)

// errorLines is how much of the end of a tool's output an error quotes. The rest is progress.
const errorLines = 25

// aptCommand is all of the call but the packages' names.
func (k *pkg) aptCommand() []string {
	argv := []string{"apt-get", "-q", "-y"}
	if k.removes() {
		if k.seen.held() {
			argv = append(argv, "--allow-change-held-packages")
		}
		if k.ensure == purged {
			argv = append(argv, "--purge")
		}
		return append(argv, "remove")
	}
	argv = append(argv, "-o", "DPkg::Options::="+k.conffiles)
	if k.pinned() {
		argv = append(argv, "--force-yes")
	}
	return append(append(argv, k.options...), "install")
}

func (k *pkg) installArgument() string {
	switch {
	case k.source != "":
		return k.source
	case k.pinned():
		return k.target() + "=" + k.ensure
	}
	return k.target()
}

// install gets several tasks only if they join, so what is special is the first one's alone.
func install(ctx context.Context, tasks []task) error {
	first := tasks[0]
	argv := []string{"dpkg", first.conffiles, "--install", "--"}
	if first.viaDpkg && first.source == "" {
		return errNoSource
	}
	if !first.viaDpkg {
		argv = first.aptCommand()
		if err := cmp.Or(first.refuseCdrom(), first.preseed(ctx)); err != nil {
			return err
		}
	}
	var upgraded []string
	for _, t := range tasks {
		argv = append(argv, t.installArgument())
		if t.seen.installed() && !t.viaDpkg {
			upgraded = append(upgraded, t.target())
		}
	}
	if first.seen.held() {
		if err := first.selectAs(ctx, "install"); err != nil {
			return err
		}
	}
	err := first.run(ctx, nil, argv...)
	if first.mark == hold || first.seen.held() && err != nil {
		err = cmp.Or(err, first.selectAs(ctx, hold))
	}
	if err != nil || len(upgraded) == 0 {
		return err
	}
	// An upgrade leaves a package that came as a dependency open to autoremove.
	return first.run(ctx, nil, append([]string{"apt-mark", "manual"}, upgraded...)...)
}

func remove(ctx context.Context, tasks []task) error {
	first := tasks[0]
	var names []string
	for _, t := range tasks {
		names = append(names, t.target())
	}
	if !first.viaDpkg {
		if err := first.preseed(ctx); err != nil {
			return err
		}
		if err := first.run(ctx, nil, slices.Concat(first.aptCommand(), names)...); err != nil || first.ensure == absent {
			return err
		}
	}
	// Some versions of apt leave the configuration of a package that was already removed.
	verb := map[string]string{absent: "--remove", purged: "--purge"}[first.ensure]
	return first.run(ctx, nil, append([]string{"dpkg", verb}, names...)...)
}

func (k *pkg) setMark(ctx context.Context) error {
	if k.mark == hold {
		return k.selectAs(ctx, hold)
	}
	return k.selectAs(ctx, "install")
}

func (k *pkg) selectAs(ctx context.Context, selection string) error {
	return k.run(ctx, []byte(k.target()+" "+selection+"\n"), "dpkg", "--set-selections")
}

// preseed passes over a missing file, as Puppet does.
func (k *pkg) preseed(ctx context.Context) error {
	if _, err := os.Stat(k.responseFile); err == nil {
		return k.run(ctx, nil, "debconf-set-selections", k.responseFile)
	}
	return nil
}

var cdromSource = regexp.MustCompile(`(?m)^[^#\n]*cdrom:`)

func (k *pkg) refuseCdrom() error {
	if sources, _ := os.ReadFile("/etc/apt/sources.list"); !k.allowCdrom && cdromSource.Match(sources) {
		return errors.New("/etc/apt/sources.list names a cdrom, for which apt may wait for ever; remove it, or set allowcdrom => true")
	}
	return nil
}

func (k *pkg) run(ctx context.Context, stdin []byte, argv ...string) error {
	tool := command.Tool(argv...)
	tool.Stdin, tool.Uninterruptible = stdin, true
	result, err := tool.Run(ctx)
	if err != nil || result.Status == 0 {
		return err
	}
	message := argv[0] + " " + result.Ending()
	if lines := strings.FieldsFunc(result.Output, func(r rune) bool { return r == '\n' || r == '\r' }); !k.sensitive {
		message = fmt.Sprintf("%s; it ended with:\n%s", message, strings.Join(lines[max(0, len(lines)-errorLines):], "\n"))
	}
	return &resource.CommandError{Err: errors.New(message)}
}
