package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var startOfReference = regexp.MustCompile(`^\s*[\w:]+\s*\[`)

// absoluteRef returns the one argument, if any, as a daemon can understand it: anything but a reference is a
// path, which starts from this process's folder.
func absoluteRef(args []string) (string, error) {
	typed := strings.Join(args, "")
	if typed == "" || startOfReference.MatchString(typed) {
		return typed, nil
	}
	if !filepath.IsAbs(typed) {
		here, err := os.Getwd()
		if err != nil {
			return "", fmt.Errorf("cannot tell where %s is: %w", typed, err)
		}
		typed = here + "/" + typed
	}
	// After a link, ".." is the parent of where that leads, which cleaning the text would get wrong.
	const up = "/../"
	if at := strings.LastIndex(typed+"/", up); at >= 0 {
		head, tail := typed[:at+len(up)-1], typed[at+len(up)-1:]
		if resolved, err := filepath.EvalSymlinks(head); err == nil {
			typed = resolved + tail
		}
	}
	return filepath.Clean(typed), nil
}
