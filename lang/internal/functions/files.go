package functions

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	hashing "hash"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/subprocess"
	"github.com/tautcm/taut/lang/internal/value"
)

var files = call.Registry{
	"find_file":     call.Takes().Rest(texts).Does(finder("files")),
	"find_template": call.Takes().Rest(texts).Does(finder("templates")),
	"file": call.Takes(str).Rest(str).Does(func(c *call.Call) (value.Value, error) {
		content, err := readFirst(c)
		return value.String(content), err
	}),
	"binary_file": call.Takes(str).Does(func(c *call.Call) (value.Value, error) {
		content, err := readFirst(c)
		return value.Binary(content), err
	}),
	"module_directory": call.Takes().Rest(texts).Does(func(c *call.Call) (value.Value, error) {
		for _, name := range value.Flatten(c.Args...) {
			if dir, found := c.ModuleDir(value.ToString(name)); found {
				return value.String(dir), nil
			}
		}
		return nil, nil
	}),
	"generate": call.Legacy(call.Takes(str).Rest(anything).Does(generate)),
}

var digests = call.Registry{
	"md5":    digest(md5.New),
	"sha1":   digest(sha1.New),
	"sha256": digest(sha256.New),
	"digest": configuredDigest,
}

var digestAlgorithms = map[string]func() hashing.Hash{
	"md5": md5.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

// configuredDigest follows the setting digest_algorithm.
func configuredDigest(c *call.Call) (value.Value, error) {
	setting, _ := c.Variable("settings::digest_algorithm")
	algorithm := digestAlgorithms[cmp.Or(value.ToString(setting), "sha256")]
	if algorithm == nil {
		return nil, fmt.Errorf("the setting digest_algorithm must be md5, sha224, sha256, sha384 or sha512, not %s", value.Describe(setting))
	}
	return digest(algorithm)(c)
}

func digest(algorithm func() hashing.Hash) call.Function {
	return call.Legacy(call.Takes(str).Does(func(c *call.Call) (value.Value, error) {
		sum := algorithm()
		sum.Write([]byte(c.Text(0)))
		return value.String(hex.EncodeToString(sum.Sum(nil))), nil
	}))
}

// findFirst gives the first of the arguments that exists: an absolute path, or module/name within a
// folder of that module.
func findFirst(c *call.Call, folder string) (path string, found bool) {
	for _, arg := range value.Flatten(c.Args...) {
		if path = value.ToString(arg); !filepath.IsAbs(path) {
			module, name, hasName := strings.Cut(path, "/")
			dir, isModule := c.ModuleDir(module)
			if !hasName || !isModule {
				continue
			}
			path = dir + "/" + folder + "/" + name
		}
		if c.Exists(path) {
			return path, true
		}
	}
	return "", false
}

func finder(folder string) call.Function {
	return func(c *call.Call) (value.Value, error) {
		if path, found := findFirst(c, folder); found {
			return value.String(path), nil
		}
		return nil, nil
	}
}

func readFirst(c *call.Call) ([]byte, error) {
	path, found := findFirst(c, "files")
	if !found {
		return nil, fmt.Errorf("found no file at %s; give an absolute path, or module/name for a file in that module's files folder",
			words(c.Args, value.Describe))
	}
	return c.ReadFile(path)
}

var generatorPath = regexp.MustCompile(`^/[-/\w.+]+$`)

const maxGenerated = 64 << 20

// A boundedOutput fails past maxGenerated, which closes the pipe on the program.
type boundedOutput struct{ content bytes.Buffer }

var errTooMuchOutput = errors.New("its output passes the limit of 64 MB")

func (b *boundedOutput) Write(data []byte) (int, error) {
	if b.content.Len() > maxGenerated {
		return 0, errTooMuchOutput
	}
	return b.content.Write(data)
}

func generate(c *call.Call) (value.Value, error) {
	program := c.Text(0)
	if !generatorPath.MatchString(program) || strings.Contains(program, "..") {
		return nil, fmt.Errorf("%q must be an absolute path of letters, digits and - _ + . with no two dots in a row", program)
	}
	if !c.Exists(program) {
		return nil, fmt.Errorf("there is no program at %s", program)
	}
	if err := c.WillRun(program); err != nil {
		return nil, err
	}
	command := exec.CommandContext(c.Ctx(), program)
	for _, arg := range value.Flatten(c.Args[1:]...) {
		command.Args = append(command.Args, value.RubyString(arg))
	}
	var output boundedOutput
	command.Dir, command.Stdout, command.Stderr = filepath.Dir(program), &output, &output
	command.Env, command.WaitDelay = append(command.Environ(), "LANG=C", "LC_ALL=C"), time.Second
	err := subprocess.Run(c.Ctx(), command)
	if c.Ctx().Err() != nil {
		return nil, fmt.Errorf("%s was stopped: %w", program, err)
	}
	if output.content.Len() > maxGenerated {
		return nil, fmt.Errorf("%s failed: %w", program, errTooMuchOutput)
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) { // a child that it left running is no failure
		return nil, fmt.Errorf("%s failed (%w): %.2000s", program, err, bytes.TrimSpace(output.content.Bytes()))
	}
	return value.String(output.content.String()), nil
}
