package command

import (
	"os"
	"slices"
	"strings"
)

const shell = "/bin/sh"

// Shell is the Argv that has /bin/sh run a command line.
func Shell(line string) []string { return []string{shell, "-c", line} }

// shellWords mean something only to a shell.
var shellWords = strings.Fields(`! . : alias bg break case cd command continue do done elif else esac eval exec exit
	export fc fg fi for getopts hash if in jobs read readonly return set shift then times trap type ulimit umask
	unalias unset until wait while`)

// Line is the Argv for a command line in a manifest. As under Puppet, a line of plain words runs with no
// shell, so `echo -e x` gets the program and not the shell's builtin.
func Line(line string) []string {
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	if len(words) == 0 || strings.ContainsAny(line, "*?{}[]<>()~&|\\$;'`\"\n#") ||
		strings.Contains(words[0], "=") || slices.Contains(shellWords, words[0]) {
		return Shell(line)
	}
	return words
}

// ManifestEnv gives the Env of a command that a manifest asks for. As under Puppet, it does not inherit
// who we are, and Debian's tools ask it no questions.
func ManifestEnv(settings ...string) []string {
	return append([]string{
		"HOME", "USER", "LOGNAME",
		"DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none", "APT_LISTCHANGES_FRONTEND=none",
	}, settings...)
}

// Tool is a command for one of the system's own tools, whose output is in English and which can find its
// helpers whatever PATH we were started with.
func Tool(argv ...string) Command {
	searchPath := strings.TrimPrefix(os.Getenv("PATH")+":"+systemPath, ":")
	return Command{Argv: argv, Env: ManifestEnv("LANGUAGE", "LANG=C", "LC_ALL=C", "PATH="+searchPath)}
}
