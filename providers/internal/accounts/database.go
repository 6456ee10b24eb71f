package accounts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/providers/internal/parsed"
)

// Nothing announces a change in a directory service, so its answers are only kept through a burst of checks.
const (
	answerLifetime = time.Second
	getentTimeout  = time.Minute
)

const nameField, idField = 0, 2

type database struct {
	title, noun string
	width       int
	file        *parsed.File[table]
}

type table struct {
	rows         [][]string
	byName, byID map[string][]string
	// includes is set by the "+" lines with which the compat source draws on NIS.
	includes bool
}

func newDatabase(title, noun string, width int) *database {
	db := &database{title: title, noun: noun, width: width}
	db.file = parsed.New("/etc/"+title, func(text string) table {
		Forget() // What getent said may have come from the old file.
		return db.parse(text)
	})
	return db
}

// parse skips malformed lines and lets the first of two entries win, as the C library does.
func (db *database) parse(text string) table {
	t := table{byName: map[string][]string{}, byID: map[string][]string{}}
	hasID := db.title != "shadow"
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(strings.TrimSuffix(line, "\n"), " \t")
		t.includes = t.includes || strings.HasPrefix(line, "+")
		fields := strings.SplitN(line, ":", db.width)
		if len(fields) < 3 || strings.ContainsAny(line[:1], "#+-:") {
			continue
		}
		id, numbered := Number(fields[2])
		if hasID && !numbered {
			continue
		}
		fields = append(fields, make([]string, db.width-len(fields))...)
		t.rows = append(t.rows, fields)
		if t.byName[fields[0]] == nil {
			t.byName[fields[0]] = fields
		}
		if key := strconv.Itoa(id); hasID && t.byID[key] == nil {
			t.byID[key] = fields
		}
	}
	return t
}

func (db *database) local() (table, error) {
	t, err := db.file.Get()
	if errors.Is(err, fs.ErrNotExist) {
		return table{}, nil
	}
	return t, err
}

func (db *database) find(ctx context.Context, key string) ([]string, error) {
	if id, ok := Number(key); ok {
		return db.search(ctx, strconv.Itoa(id), idField)
	}
	return db.findName(ctx, key)
}

func (db *database) findName(ctx context.Context, name string) ([]string, error) {
	return db.search(ctx, name, nameField)
}

func (db *database) search(ctx context.Context, key string, field int) ([]string, error) {
	t, err := db.local()
	if err != nil {
		return nil, err
	}
	row := t.byName[key]
	if field == idField {
		row = t.byID[key]
	}
	firstRemote := slices.IndexFunc(db.sources(), isRemote)
	if (firstRemote >= 0 || t.includes) && (row == nil || firstRemote == 0) && key != "" {
		answer, err := getent(ctx, db.title, key)
		if err != nil {
			return nil, fmt.Errorf("looking up the %s %s: %w", db.noun, key, err)
		}
		// getent takes any digits for an id. A directory may answer a name in another case.
		_, digits := Number(key)
		if rows := db.parse(answer).rows; len(rows) > 0 && (!digits || rows[0][field] == key) {
			row = rows[0]
		}
	}
	if row == nil {
		return nil, fmt.Errorf("the %s %s %w", db.noun, key, ErrUnknown)
	}
	return row, nil
}

func (db *database) name(ctx context.Context, id int) string {
	key := strconv.Itoa(id)
	if row, err := db.find(ctx, key); err == nil {
		return row[0]
	}
	return key
}

func (db *database) list(ctx context.Context, local bool) ([][]string, error) {
	t, err := db.local()
	if err != nil || local || !t.includes && !slices.ContainsFunc(db.sources(), isRemote) {
		return t.rows, err
	}
	answer, err := getent(ctx, db.title)
	if err != nil {
		return nil, fmt.Errorf("listing the %s database: %w", db.title, err)
	}
	rows := slices.Clip(t.rows)
	for _, row := range db.parse(answer).rows {
		if t.byName[row[0]] == nil {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

var nsswitch = parsed.New("/etc/nsswitch.conf", func(text string) map[string][]string {
	sources := map[string][]string{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if title, list, ok := strings.Cut(line, ":"); ok {
			sources[strings.TrimSpace(title)] = strings.Fields(list)
		}
	}
	return sources
})

// sources lists what the name service asks, in order.
func (db *database) sources() []string {
	all, _ := nsswitch.Get() // With no such file, only the account files count.
	return all[db.title]
}

func isRemote(source string) bool { return source != "files" && source != "compat" }

var answers struct {
	sync.Mutex
	byQuestion map[string]func() (string, error)
	expiry     time.Time
}

// Forget drops what the name service has said. It is called after anything that may have changed it.
func Forget() {
	answers.Lock()
	defer answers.Unlock()
	answers.byQuestion = nil
}

// getent returns nothing for an unknown key. Callers that ask the same thing together share one process.
func getent(ctx context.Context, title string, keys ...string) (string, error) {
	args := append([]string{"--", title}, keys...)
	question := strings.Join(args, "\x00")
	answers.Lock()
	if now := time.Now(); answers.byQuestion == nil || now.After(answers.expiry) {
		answers.byQuestion, answers.expiry = map[string]func() (string, error){}, now.Add(answerLifetime)
	}
	answer := answers.byQuestion[question]
	if answer == nil {
		answer = sync.OnceValues(func() (string, error) { return runGetent(ctx, args) })
		answers.byQuestion[question] = answer
	}
	answers.Unlock()
	text, err := answer()
	if err != nil {
		Forget()
	}
	return text, err
}

func runGetent(ctx context.Context, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, getentTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, "/usr/bin/getent", args...).Output()
	const notFound, cannotList = 2, 3
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && (exit.ExitCode() == notFound || exit.ExitCode() == cannotList) {
		return "", nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil // A system with no getent has only the files.
	}
	return string(output), err
}
