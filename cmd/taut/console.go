package main

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

// A console is where the log goes. On a terminal it adds colour, and keeps a progress line beneath the log.
// In systemd's journal it gives each line its priority.
type console struct {
	file       *os.File
	isTerminal bool
	isJournal  bool
	colours    bool

	mu       sync.Mutex
	progress string
}

type colour string

const (
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"

	eraseLine = "\r\x1b[K"
)

func newConsole(forPeople bool, colours string) *console {
	isTerminal := forPeople && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"
	return &console{
		file:       os.Stderr,
		isTerminal: isTerminal,
		isJournal:  stderrIsJournal(),
		colours:    colours == "true" || colours == "auto" && isTerminal && os.Getenv("NO_COLOR") == "",
	}
}

// print takes whole lines.
func (c *console) print(level zapcore.Level, lines string) error {
	if c.isJournal {
		lines = withPriority(level, lines)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress != "" {
		lines = eraseLine + lines + c.progress
	}
	_, err := c.file.WriteString(lines)
	return err
}

// printFailure tells of the error with which a command ends.
func printFailure(err error) {
	_ = newConsole(true, "false").print(zapcore.ErrorLevel, "taut: "+printable(err.Error())+"\n") // there is nowhere else to say so
}

func (c *console) showProgress(done, total int) {
	const width = 24
	filled := width * done / max(total, 1)
	c.setProgress(fmt.Sprintf("[%s%s] %d of %d resources", strings.Repeat("#", filled), strings.Repeat(" ", width-filled), done, total))
}

func (c *console) endProgress() { c.setProgress("") }

func (c *console) setProgress(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if line != c.progress {
		c.progress = line
		_, _ = c.file.WriteString(eraseLine + line)
	}
}

func (c *console) paint(with colour, text string) string {
	if !c.colours {
		return text
	}
	return "\x1b[" + string(with) + "m" + text + "\x1b[0m"
}

func (c *console) paintDiff(diff string) string {
	lines := strings.Split(diff, "\n")
	for i, line := range lines {
		for prefix, with := range map[string]colour{"+": green, "-": red, "@@": cyan} {
			if strings.HasPrefix(line, prefix) {
				lines[i] = c.paint(with, line)
			}
		}
	}
	return strings.Join(lines, "\n")
}
