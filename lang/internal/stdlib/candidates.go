package stdlib

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/releases"
	"github.com/tautcm/taut/lang/internal/source"
)

// Where Puppet looks for a function below a lib directory, in order.
const (
	functionDir       = "puppet/functions/"
	legacyFunctionDir = "puppet/parser/functions/"
)

// functionIn names the function that a file below a lib directory defines.
func functionIn(file string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(file, functionDir), legacyFunctionDir)
	return strings.ReplaceAll(strings.TrimSuffix(name, ".rb"), "/", "::")
}

// Candidates gives an entry for each function of a release of stdlib that taut has a stand-in for. An
// entry belongs in the table of known releases once the two have been compared.
func Candidates(files *source.Reader, moduleDir string) releases.Table {
	version := releases.ReadMetadata(files, moduleDir).Version
	lib := filepath.Join(moduleDir, "lib")
	var table releases.Table
	for _, name := range slices.Sorted(maps.Keys(release{version: version, puppet: 7}.standIns())) {
		if used := addFilesOf(files, lib, name, nil); used != nil {
			digest := releases.Digest(files, lib, used)
			table = append(table, releases.Entry{Kind: releases.Function, Name: name, Release: version, Digest: digest, Files: used})
		}
	}
	return table
}

// rubyCall finds the two ways in which stdlib's functions call others.
var rubyCall = regexp.MustCompile(`call_function\(\s*['"]([\w:]+)['"]|\bfunction_(\w+)`)

// addFilesOf adds the files that define a function, and those of all the functions that it calls.
func addFilesOf(files *source.Reader, lib, name string, used []string) []string {
	for _, dir := range []string{functionDir, legacyFunctionDir} {
		file := dir + strings.ReplaceAll(name, "::", "/") + ".rb"
		code, err := files.Read(filepath.Join(lib, file))
		if err != nil || slices.Contains(used, file) {
			continue
		}
		used = append(used, file)
		for _, match := range rubyCall.FindAllStringSubmatch(string(code), -1) {
			used = addFilesOf(files, lib, match[1]+match[2], used)
		}
	}
	return used
}
