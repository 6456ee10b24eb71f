package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// printable spells out the control characters in users' text, which a terminal would otherwise obey.
func printable(text string) string {
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !strings.ContainsFunc(text, isControl) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if isControl(r) {
			fmt.Fprintf(&safe, `\x%02x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// resultsWriter is where every command prints its results. A pipe or a file gets their exact bytes, and a
// terminal gets them printable.
func resultsWriter(file *os.File) io.Writer {
	if term.IsTerminal(int(file.Fd())) {
		return &printableWriter{out: file}
	}
	return file
}

type printableWriter struct {
	out io.Writer
	// unfinished is the start of a character that the last write cut in two.
	unfinished string
}

func (w *printableWriter) Write(data []byte) (int, error) {
	text := w.unfinished + string(data)
	end := len(text)
	for start := max(0, end-utf8.UTFMax+1); start < end; start++ {
		if !utf8.FullRuneInString(text[start:]) {
			end = start
		}
	}
	w.unfinished = text[end:]
	if _, err := io.WriteString(w.out, printable(text[:end])); err != nil {
		return 0, err
	}
	return len(data), nil
}
