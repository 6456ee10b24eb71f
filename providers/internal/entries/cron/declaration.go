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
	d = &declared{want: job{name: strings.TrimSpace(declaration.Name())}, user: userTab(user), params: params}
	if d.ensure, err = entries.Ensure(params, "command", "special", "minute", "hour", "monthday", "month", "weekday", "environment", "user", "target"); err != nil {
		return nil, err
	}
	if commands := params.Texts("command"); len(commands) > 0 {
		d.want.command = strings.TrimSpace(commands[0])
	}
	for _, setting := range params.Texts("environment") {
		if setting == entries.Absent {
			continue
		}
		if !environmentLine.MatchString(setting) {
			return nil, errors.New("environment takes settings of the form NAME=value")
		}
		d.want.environment = append(d.want.environment, setting)
	}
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

var span = regexp.MustCompile(`^(\*/\d+|\d+-\d+(/\d+)?)$`)

func (f timeField) read(values []string) (string, error) {
	for i, value := range values {
		lower := strings.ToLower(value)
		number, err := strconv.ParseUint(value, 10, 8)
		word := slices.IndexFunc(f.words, func(word string) bool { return lower == word || lower == word[:3] })
		switch {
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
