package cron

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/providers/internal/entries"
)

// namePrefix marks the comment that names a job. It is Puppet's, so that either can take over from the other.
const namePrefix = "# Puppet Name: "

// A crontab holds jobs, and lines that are none.
type crontab struct{ items []*job }

// A job with no command is a line of text.
type job struct {
	text        string
	name        string
	environment []string
	special     string
	times       [5]string
	command     string
}

var (
	nameLine        = regexp.MustCompile(`^\s*#.*?Puppet Name: (.*\S)`)
	commentLine     = regexp.MustCompile(`^\s*(#|$)`)
	environmentLine = regexp.MustCompile(`^\s*\w+\s*=`)
	// disabledJob is strict about the times, so that prose is not taken for one.
	disabledJob = regexp.MustCompile(`^\s*#[#\s]*(?:@\w+|(?:[\d*][-\d*/,~]*\s+){3}\S+\s+\S+)\s+(\S.*)$`)
	jobLine     = regexp.MustCompile(`^\s*(?:@(\w+)|(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+))\s+(\S.*)$`)
)

// parse gives a job the name and the settings that stand between it and the job before it. If a job that
// is commented out stands there too, the name is that one's, unless the two have the same command.
func parse(text string) *crontab {
	c := &crontab{}
	next := &job{}
	var held []*job // The lines of next so far, which stay if no job follows them.
	var disabled []string
	for line := range strings.Lines(strings.TrimRight(text, "\n")) {
		line = entries.Chomp(line)
		item := &job{text: line}
		if match := nameLine.FindStringSubmatch(line); match != nil {
			next, held = &job{name: match[1]}, []*job{item}
			disabled = nil
		} else if match := disabledJob.FindStringSubmatch(line); match != nil {
			disabled = append(disabled, match[1])
		} else if environmentLine.MatchString(line) {
			if next.name != "" {
				next.environment, held = append(next.environment, line), append(held, item)
			}
		} else if match := jobLine.FindStringSubmatch(line); match != nil && !commentLine.MatchString(line) {
			if disabled != nil && !slices.Contains(disabled, match[7]) {
				next, held = &job{}, nil
			}
			next.special, next.times, next.command = match[1], [5]string(match[2:7]), match[7]
			for _, part := range held {
				c.remove(part)
			}
			item, next, held, disabled = next, &job{}, nil, nil
		}
		c.items = append(c.items, item)
	}
	return c
}

func (c *crontab) remove(item *job) {
	c.items = slices.DeleteFunc(c.items, func(other *job) bool { return other == item })
}

// time gives one of the five fields, all of which are * for a job with a special schedule.
func (j *job) time(field int) string {
	if j.times[field] == "" {
		return "*"
	}
	return j.times[field]
}

func (j *job) lines() (lines []string) {
	if j.command == "" {
		return []string{j.text}
	}
	if j.name != "" {
		lines = append(lines, namePrefix+j.name)
	}
	when := "@" + j.special
	if j.special == "" {
		when = strings.Join([]string{j.time(0), j.time(1), j.time(2), j.time(3), j.time(4)}, " ")
	}
	return append(append(lines, j.environment...), when+" "+j.command)
}

func (c *crontab) String() string {
	var lines []string
	for _, j := range c.items {
		lines = append(lines, j.lines()...)
	}
	return strings.Join(lines, "\n") + "\n"
}
