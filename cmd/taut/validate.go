package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/lang"
)

func newValidateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check the syntax of manifests and EPP templates",
		Long: `Check the syntax of each file, and of every .pp and .epp file beneath each folder.
Every mistake is reported, and the exit status is 1 if there is any.`,
		Example: "  taut validate site.pp modules",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) (status error) {
			for _, path := range paths {
				files, err := codeFiles(path)
				for _, file := range files {
					if err := lang.Validate(file); err != nil {
						a.log.Error(err.Error())
						status = exitStatus(1)
					}
				}
				if err != nil {
					a.log.Error(err.Error())
					status = exitStatus(1)
				}
			}
			return status
		},
	}
}

// codeFiles lists a file, or the code beneath a folder. It follows links, as a module path does, and
// enters no folder twice. Puppet plans are not manifests, and are left out.
func codeFiles(path string) ([]string, error) {
	var files []string
	entered := map[string]bool{}
	var visit func(path string, named bool) error
	visit = func(path string, named bool) error {
		info, err := os.Stat(path)
		if err != nil && !named && errors.Is(err, fs.ErrNotExist) {
			return nil // a dangling link
		} else if err != nil {
			return err
		}
		if !info.IsDir() {
			if extension := filepath.Ext(path); named || extension == ".pp" || extension == ".epp" {
				files = append(files, path)
			}
			return nil
		}
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil || entered[resolved] {
			return err
		}
		entered[resolved] = true
		entries, err := os.ReadDir(path)
		isModule := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "metadata.json" })
		for _, entry := range entries {
			if name := entry.Name(); name[0] != '.' && (name != "plans" || !isModule) {
				err = errors.Join(err, visit(filepath.Join(path, name), false))
			}
		}
		return err
	}
	err := visit(path, true)
	return files, err
}
