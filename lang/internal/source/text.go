package source

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

const byteOrderMark = '\ufeff'

// TrimBOM drops the byte order mark that some editors put at the start of a UTF-8 file.
func TrimBOM(data []byte) []byte {
	return bytes.TrimPrefix(data, []byte(string(byteOrderMark)))
}

// Text returns the content of a data or configuration file without its leading byte order mark. It refuses
// bytes that are not UTF-8, and any further mark: that is invisible, and would become part of a key or a value.
// The name is for errors.
func Text(name string, data []byte) ([]byte, error) {
	data = TrimBOM(data)
	if !utf8.Valid(data) {
		line, column := Locate(data, firstInvalidByte(data))
		return nil, fmt.Errorf("%s:%d:%d: this byte is not valid UTF-8; save the file as UTF-8", name, line, column)
	}
	if offset := bytes.IndexRune(data, byteOrderMark); offset >= 0 {
		line, column := Locate(data, offset)
		return nil, fmt.Errorf("%s:%d:%d: there is an invisible byte order mark (U+FEFF) here, as when two files are joined; delete it",
			name, line, column)
	}
	return data, nil
}

func firstInvalidByte(data []byte) int {
	offset := 0
	for {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size <= 1 {
			return offset
		}
		offset += size
	}
}

// Locate turns an offset in bytes into a line and a column in characters, both counted from 1.
func Locate(text []byte, offset int) (line, column int) {
	before := text[:offset]
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[lineStart:]) + 1
}
