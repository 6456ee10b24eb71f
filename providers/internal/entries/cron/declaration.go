package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
)

type timeField struct {
	name      string
	low, high int
	words     []string
}

var timeFields = [5]timeField{
	{"minute", 0, 59, nil},
	{"hour", 0, 23, nil},
	{"monthday", 1, 31, nil},
	{"month", 1, 12, strings.Fields("january february march april may june july august september october november december")},
	{"weekday", 0, 7, strings.Fields("sunday monday tuesday wednesday thursday friday saturday")},
}

// A declared job leaves as they are the parts that are empty in want.
type declared struct {
	want   job
	ensure string
	user   userTab
	params graph.Params
	// preamble is every line that is to stand between the job's name and the job, and trailer is what
	// follows the first line of the command.
	preamble []string
	trailer  string
}

func read(ctx context.Context, declaration *graph.Resource) (d *declared, err error) {
	params := declaration.Params
	if err := entries.Native(params, "crontab", "user", "target", "special"); err != nil {
		return nil, err
	}
	user, target := entries.Scalar(params, "user"), entries.Scalar(params, "target")
	if user != "" && target != "" && user != target {
		return nil, kit.Unsupported("a target other than the user")
	}
	if user = cmp.Or(user, target); user == "" {
		user = accounts.UserName(ctx, os.Geteuid())
	}
	d = &declared{user: userTab(user), params: params}
	if d.ensure, err = entries.Ensure(params, "command", "special", "minute", "hour", "monthday", "month", "weekday", "environment", "user", "target"); err != nil {
		return nil, err
	}
	command := ""
	if commands := graph.Flatten(graph.Unwrap(params.Get("command"))); len(commands) > 0 {
		if !kit.IsString(commands[0]) {
			return nil, fmt.Errorf("command must be a string, not %s", graph.Describe(params.Get("command")))
		}
		command = strings.TrimSpace(graph.Text(commands[0]))
	}
	environment := slices.DeleteFunc(params.Texts("environment"), func(text string) bool { return text == entries.Absent })
	for _, text := range environment {
		if len(settingsIn(splitLines(text))) == 0 {
			return nil, errors.New("environment takes settings of the form NAME=value")
		}
	}
	d.readLines(strings.TrimSpace(declaration.Name()), command, environment)
	return d, d.readSchedule()
}

func (d *declared) readSchedule() (err error) {
	d.want.special, err = kit.Choice(d.params, "special", "", "reboot", "yearly", "annually", "monthly", "weekly", "daily", "midnight", "hourly", entries.Absent)
	if err != nil {
		return err
	}
	for i, field := range timeFields {
		if d.want.times[i], err = field.read(d.params.Texts(field.name)); err != nil {
			return fmt.Errorf("%s is %s, but %w", field.name, graph.Describe(d.params.Get(field.name)), err)
		}
		if d.want.time(i) == "*" {
			continue
		}
		if d.want.special != "" && d.want.special != entries.Absent {
			return fmt.Errorf("special and %s cannot both be set", field.name)
		}
		d.want.special = entries.Absent
	}
	return nil
}

var (
	span    = regexp.MustCompile(`^(\*/\d+|\d+-\d+(/\d+)?)$`)
	numeric = regexp.MustCompile(`^(\*/)?\d[-/\d]*$`)
)

func (f timeField) read(values []string) (string, error) {
	for i, value := range values {
		lower := strings.ToLower(value)
		number, err := strconv.ParseUint(value, 10, 8)
		word := slices.IndexFunc(f.words, func(word string) bool { return lower == word || lower == word[:3] })
		switch {
		case value != kit.Line(value) && numeric.MatchString(kit.Line(value)):
			return "", kit.FailAlone(errors.New("a line break would split the job"))
		case value == "*" || value == entries.Absent:
			if i == 0 {
				return "*", nil
			}
			values[i] = "*"
		case word >= 0:
			values[i] = strconv.Itoa(f.low + word)
		case !span.MatchString(value) && (err != nil || int(number) < f.low || int(number) > f.high):
			return "", fmt.Errorf("it takes a number from %d to %d, a range such as 1-5, a step such as */2, or an array of those", f.low, f.high)
		}
	}
	return strings.Join(values, ","), nil
}
