package main

import (
	"strings"
	"unicode/utf8"

	"github.com/coreos/go-systemd/v22/journal"
	"go.uber.org/zap/zapcore"
)

// longestJournalLine is a little under journald's LineMax, after which it would read on as if at the start of
// a line, and so take a priority from the text.
const longestJournalLine = 47 << 10

// stderrIsJournal is false for a process that has only inherited JOURNAL_STREAM, or if that is malformed.
func stderrIsJournal() bool {
	isJournal, _ := journal.StderrIsJournalStream()
	return isJournal
}

// withPriority begins each line with its level in the form of sd-daemon(3). The journal takes off just one
// such mark, so any in users' text stays text.
func withPriority(level zapcore.Level, lines string) string {
	var marked strings.Builder
	for line := range strings.Lines(lines) {
		mark := priorityMark(level)
		for len(line) > longestJournalLine {
			end := longestJournalLine
			for end > longestJournalLine-utf8.UTFMax && !utf8.RuneStart(line[end]) {
				end--
			}
			marked.WriteString(mark + line[:end] + "\n")
			line, mark = line[end:], priorityMark(level)+"    " // indented, like every line but a message's first
		}
		marked.WriteString(mark + line)
	}
	return marked.String()
}

func priorityMark(level zapcore.Level) string {
	switch {
	case level >= zapcore.ErrorLevel:
		return "<3>"
	case level == zapcore.WarnLevel:
		return "<4>"
	case level == zapcore.InfoLevel:
		return "<6>"
	}
	return "<7>"
}
