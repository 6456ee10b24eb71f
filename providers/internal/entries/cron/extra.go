package cron

import (
	"errors"
	"slices"
	"strings"

	"github.com/tautcm/taut/providers/internal/entries"
)

// Puppet writes a value of several lines as it is, fails to recognize it, and writes it again on every
// run. Here the lines are told apart as a reader of the crontab would, so that a job is written once.

// readLines splits the declared name, environment and command. The first line of a name or a command is
// the value itself.
func (d *declared) readLines(name, command string, environment []string) {
	names := splitLines(name)
	d.want.name, d.preamble = strings.TrimSpace(names[0]), names[1:]
	for _, text := range environment {
		d.preamble = append(d.preamble, splitLines(text)...)
	}
	d.want.environment = settingsIn(d.preamble)
	first, rest, _ := strings.Cut(command, "\n")
	d.want.command, d.trailer = entries.Chomp(first), rest
}

func splitLines(text string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = entries.Chomp(line)
	}
	return lines
}

func settingsIn(lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !environmentLine.MatchString(line) })
}

// writable refuses text that could not be found again.
func (d *declared) writable() error {
	if strings.ContainsRune(d.want.name+d.want.command+d.trailer+strings.Join(d.preamble, ""), 0) {
		return errors.New("a crontab cannot hold a NUL")
	}
	for _, line := range d.preamble {
		if nameLine.MatchString(line) || disabledJob.MatchString(line) || !environmentLine.MatchString(line) && !commentLine.MatchString(line) {
			return errors.New("the further lines of a name or of environment must be settings, or comments that are not jobs, or the job would lose its name")
		}
	}
	return nil
}

// trailerIn returns as many of the items after a job as are the rest of the declared command, and whether
// that is all of it.
func (d *declared) trailerIn(tab *crontab, found *job) (items []*job, whole bool) {
	wanted := parse(d.trailer).items
	following := tab.items[slices.Index(tab.items, found)+1:]
	count := 0
	for count < min(len(wanted), len(following)) && slices.Equal(wanted[count].lines(), following[count].lines()) {
		count++
	}
	return slices.Clone(following[:count]), count == len(wanted)
}

// writeTrailer puts the rest of the command after a job, in place of whatever is left of it.
func (d *declared) writeTrailer(tab *crontab, written *job) {
	left, _ := d.trailerIn(tab, written)
	at := slices.Index(tab.items, written) + 1
	tab.items = slices.Replace(tab.items, at, at+len(left), parse(d.trailer).items...)
}

// dropOldPreamble removes the comments of an earlier write, which reading has put just above the job.
func (d *declared) dropOldPreamble(tab *crontab, found *job) {
	for _, line := range slices.Backward(d.preamble) {
		at := slices.Index(tab.items, found) - 1
		if at >= 0 && commentLine.MatchString(line) && tab.items[at].command == "" && tab.items[at].text == line {
			tab.remove(tab.items[at])
		}
	}
}
