package accounts

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// Nothing announces a change in a directory service, so its answers are only kept through a burst of checks.
const (
	answerLifetime = time.Second
	getentTimeout  = time.Minute
)

var answers struct {
	sync.Mutex
	byQuestion map[string]func() (string, error)
	expiry     time.Time
}

// Forget drops what the name service has said. It is called after anything that may have changed it.
func Forget() {
	answers.Lock()
	defer answers.Unlock()
	answers.byQuestion = nil
}

// getent returns nothing for an unknown key. Callers that ask the same thing together share one process.
func getent(ctx context.Context, title string, keys ...string) (string, error) {
	args := append([]string{"--", title}, keys...)
	question := strings.Join(args, "\x00")
	answers.Lock()
	if now := time.Now(); answers.byQuestion == nil || now.After(answers.expiry) {
		answers.byQuestion, answers.expiry = map[string]func() (string, error){}, now.Add(answerLifetime)
	}
	answer := answers.byQuestion[question]
	if answer == nil {
		answer = sync.OnceValues(func() (string, error) { return runGetent(ctx, args) })
		answers.byQuestion[question] = answer
	}
	answers.Unlock()
	text, err := answer()
	if err != nil {
		Forget()
	}
	return text, err
}

func runGetent(ctx context.Context, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, getentTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, "/usr/bin/getent", args...).Output()
	const notFound, cannotList = 2, 3
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && (exit.ExitCode() == notFound || exit.ExitCode() == cannotList) {
		return string(output), nil // It still prints the keys that it did find.
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil // A system with no getent has only the files.
	}
	return string(output), err
}
