package accounts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/providers/internal/parsed"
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
	fileDecides := row != nil && !db.asksDirectoryFirst(t)
	if !fileDecides && db.hasDirectory(t) && key != "" {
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
	if err != nil || local || !db.hasDirectory(t) {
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
