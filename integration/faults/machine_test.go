package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
)

const (
	diskSize = "32m"
	// restartDelay is RestartSec of the packaged units.
	restartDelay = 2 * time.Second
)

// A machine is one taut process, in a network namespace of the same name, with its vardir on a small disk.
type machine struct {
	t         *testing.T
	name, dir string
	args      []string
	// log has the output of all the machine's processes, and notes of the faults that hit it.
	log *os.File

	// process is nil while the machine is down.
	process   *process
	restartAt time.Time
	full      bool
}

type process struct {
	*exec.Cmd
	exited chan struct{}
	frozen bool
	// metFullDisk says that the disk has been full at some time since the start.
	metFullDisk bool
}

func newMachine(t *testing.T, name, dir, logDir string) *machine {
	m := &machine{t: t, name: name, dir: dir}
	must(t, os.MkdirAll(m.path("disk"), 0o755))
	must(t, syscall.Mount("tmpfs", m.path("disk"), "tmpfs", 0, "mode=755,size="+diskSize))
	var err error
	m.log, err = os.Create(filepath.Join(logDir, name+".log"))
	must(t, err)
	t.Cleanup(func() {
		m.kill()
		must(t, errors.Join(m.log.Close(), syscall.Unmount(m.path("disk"), syscall.MNT_DETACH)))
	})
	return m
}

func (m *machine) path(elements ...string) string {
	return filepath.Join(m.dir, filepath.Join(elements...))
}

func (m *machine) vardir() string { return m.path("disk", "state") }

func (m *machine) backupDir(number int) string { return m.path(fmt.Sprint("backup", number)) }

// A condition is what the faults in force make of a machine.
type condition struct{ down, frozen, full bool }

// become puts the machine in a condition, or keeps it there.
func (m *machine) become(want condition) {
	m.noticeExit()
	m.setFull(want.full)
	if want.down {
		m.kill()
	} else if m.process == nil && time.Now().After(m.restartAt) {
		m.start()
	}
	if m.process != nil {
		m.process.metFullDisk = m.process.metFullDisk || want.full
		m.process.setFrozen(want.frozen)
	}
}

func (m *machine) start() {
	command := exec.Command("ip", append([]string{"netns", "exec", m.name, harness.Taut}, m.args...)...)
	command.Stdout, command.Stderr = m.log, m.log
	must(m.t, command.Start())
	started := &process{Cmd: command, exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(started.exited)
	}()
	m.process = started
}

func (m *machine) kill() {
	if m.process != nil {
		_ = m.process.Process.Kill()
		<-m.process.exited
		m.process = nil
	}
}

// noticeExit fails the test if taut has ended by itself. It may only refuse to start on a full disk, and is
// then started again, as its unit would do.
func (m *machine) noticeExit() {
	if m.process == nil {
		return
	}
	select {
	case <-m.process.exited:
	default:
		return
	}
	refused := m.process.metFullDisk && m.process.ProcessState.ExitCode() == 1 && strings.Contains(m.logTail(3), "space")
	if !refused {
		m.t.Fatalf("%s ended by itself: %v", m.name, m.process.ProcessState)
	}
	m.process, m.restartAt = nil, time.Now().Add(restartDelay)
}

func (p *process) setFrozen(frozen bool) {
	switch {
	case frozen && !p.frozen:
		_ = p.Process.Signal(syscall.SIGSTOP)
	case !frozen && p.frozen:
		_ = p.Process.Signal(syscall.SIGCONT)
	}
	p.frozen = frozen
}

// setFull takes all the room that there is now, as a runaway log would, or gives it back.
func (m *machine) setFull(full bool) {
	path := m.path("disk", "filler")
	if m.full && !full {
		must(m.t, os.Remove(path))
	}
	if m.full = full; !full {
		return
	}
	filler, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(m.t, err)
	defer filler.Close()
	for zeros := make([]byte, 64<<10); err == nil; {
		_, err = filler.Write(zeros)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		m.t.Fatal(err)
	}
}

// backUp copies the vardir as a snapshot of the disk would have it, at any point of taut's work.
func (m *machine) backUp(number int) {
	if p := m.process; p != nil && !p.frozen {
		p.setFrozen(true)
		defer p.setFrozen(false)
	}
	for m.isRunning() {
		time.Sleep(time.Millisecond)
	}
	if _, err := os.Stat(m.vardir()); err == nil {
		harness.Must(m.t, "cp", "-a", m.vardir(), m.backupDir(number))
	}
}

// isRunning reports whether any thread has yet to stop or end. A signal takes effect some time after it is sent.
func (m *machine) isRunning() bool {
	if m.process == nil {
		return false
	}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", m.process.Process.Pid))
	for _, thread := range threads {
		_, state, _ := strings.Cut(harness.ContentOf(thread), ") ")
		if strings.HasPrefix(state, "R") || strings.HasPrefix(state, "S") {
			return true
		}
	}
	return false
}

func (m *machine) wipe() {
	m.kill()
	must(m.t, os.RemoveAll(m.vardir()))
}

// restore leaves no vardir if there was none at the time of the backup.
func (m *machine) restore(number int, inPlace bool) {
	m.kill()
	m.setFull(false)
	_, missing := os.Stat(m.backupDir(number))
	if missing != nil || !inPlace {
		m.wipe()
	}
	if missing == nil {
		harness.Must(m.t, "rsync", "--archive", "--checksum", "--delete", m.backupDir(number)+"/", m.vardir())
	}
}

func (m *machine) logTail(count int) string {
	lines := strings.SplitAfter(harness.ContentOf(m.log.Name()), "\n")
	return strings.Join(lines[max(0, len(lines)-count-1):], "")
}
