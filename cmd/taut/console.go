package main

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// A console is where the log goes. On a terminal it adds colour, and keeps a progress line beneath the log.
type console struct {
	file       *os.File
	isTerminal bool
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

func newConsole(file *os.File, forPeople bool, colours string) *console {
	isTerminal := forPeople && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return &console{file: file, isTerminal: isTerminal, colours: colours == "true" || colours == "auto" && isTerminal && os.Getenv("NO_COLOR") == ""}
}

// Write takes whole lines.
func (c *console) Write(lines []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress == "" {
		return c.file.Write(lines)
	}
	_, err := c.file.WriteString(eraseLine + string(lines) + c.progress)
	return len(lines), err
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
