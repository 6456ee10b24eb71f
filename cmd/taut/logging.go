package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/localzone"
)

func newLogger(out *console, format string, debug, showTime bool) *zap.Logger {
	level := zapcore.InfoLevel
	if debug {
		level = zapcore.DebugLevel
	}
	if format == "json" {
		encoder := zapcore.NewJSONEncoder(zapcore.EncoderConfig{
			TimeKey: "time", LevelKey: "level", MessageKey: "message",
			EncodeTime: zapcore.RFC3339NanoTimeEncoder, EncodeLevel: zapcore.LowercaseLevelEncoder,
			EncodeDuration: zapcore.SecondsDurationEncoder,
		})
		return zap.New(&jsonCore{LevelEnabler: level, out: out, encoder: encoder})
	}
	// The journal stamps each line itself.
	showTime = showTime && !out.isJournal
	return zap.New(&textCore{LevelEnabler: level, out: out, showTime: showTime})
}

// jsonCore is zap's own core, but for telling the console each line's level.
type jsonCore struct {
	zapcore.LevelEnabler
	out     *console
	encoder zapcore.Encoder
}

func (c *jsonCore) With(fields []zapcore.Field) zapcore.Core {
	clone := *c
	clone.encoder = c.encoder.Clone()
	for _, field := range fields {
		field.AddTo(clone.encoder)
	}
	return &clone
}

func (c *jsonCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c *jsonCore) Sync() error { return nil }

func (c *jsonCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	entry.Time = localzone.In(entry.Time)
	line, err := c.encoder.EncodeEntry(entry, fields)
	if err != nil {
		return err
	}
	defer line.Free()
	return c.out.print(entry.Level, line.String())
}

// textCore writes a log for people: a sentence to a line, with anything longer indented beneath it.
type textCore struct {
	zapcore.LevelEnabler
	out      *console
	showTime bool
	fields   []zapcore.Field
}

func (c *textCore) With(fields []zapcore.Field) zapcore.Core {
	clone := *c
	clone.fields = slices.Concat(c.fields, fields)
	return &clone
}

func (c *textCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c *textCore) Sync() error { return nil }

func (c *textCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	text, beneath := entry.Message, ""
	for _, field := range slices.Concat(c.fields, fields) {
		if line, ok := field.Interface.(api.LogEntry); ok {
			beneath = c.out.paintDiff(printable(line.Change.Diff)) + printable(line.Change.Output)
		} else {
			text += describeField(field)
		}
	}
	switch text = printable(text); {
	case entry.Level >= zapcore.ErrorLevel:
		text = c.out.paint(red, "error: ") + text
	case entry.Level == zapcore.WarnLevel:
		text = c.out.paint(yellow, "warning: ") + text
	}
	if c.showTime {
		text = localzone.In(entry.Time).Format("15:04:05.000 ") + text
	}
	// Indenting keeps a title or a command's output from passing for a line of the log.
	text = strings.ReplaceAll(strings.TrimRight(text+"\n"+beneath, "\n"), "\n", "\n    ")
	return c.out.print(entry.Level, text+"\n")
}

func describeField(field zapcore.Field) string {
	if err, ok := field.Interface.(error); ok {
		return ": " + err.Error()
	}
	values := zapcore.NewMapObjectEncoder()
	field.AddTo(values)
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(values.Fields)) {
		fmt.Fprintf(&text, " %s=%v", key, values.Fields[key])
	}
	return text.String()
}
