package watchers

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A legacyFamily says where the kernel keeps the tables of iptables or ip6tables, and how it lays out a rule:
// see struct ipt_entry and ip6t_entry in its headers.
type legacyFamily struct {
	// names lists the tables that are in use. Asking for any other would have its module loaded.
	names         string
	domain, level int
	// nextAt and countersAt are the offsets of a rule's size and of its counters.
	nextAt, countersAt int
}

var legacyFamilies = []legacyFamily{
	{names: "/proc/net/ip_tables_names", domain: unix.AF_INET, level: unix.SOL_IP, nextAt: 90, countersAt: 96},
	{names: "/proc/net/ip6_tables_names", domain: unix.AF_INET6, level: unix.SOL_IPV6, nextAt: 142, countersAt: 152},
}

// The two socket options that read a table, and the layout of their arguments on a 64-bit machine.
// Each argument starts with the table's name.
const (
	legacyGetInfo    = 64
	legacyGetEntries = 65

	legacyNameSize     = 32
	legacyInfoSize     = 84
	legacyInfoSizeAt   = 80
	legacyEntriesAt    = 40
	legacyCountersSize = 16
)

// legacyFingerprint returns a digest of each legacy table without its counters, or "" if there is none.
// It runs no program and takes no lock, so it never holds up another's iptables.
func legacyFingerprint() (string, error) {
	var fingerprint strings.Builder
	for _, family := range legacyFamilies {
		names, err := os.ReadFile(family.names)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		for table := range strings.FieldsSeq(string(names)) {
			rules, err := family.read(table)
			if err != nil {
				return "", fmt.Errorf("the table %s: %w", table, err)
			}
			family.clearCounters(rules)
			fmt.Fprintf(&fingerprint, "%s %x\n", table, sha256.Sum256(rules))
		}
	}
	return fingerprint.String(), nil
}

// read returns a table's rules. For one that is replaced while it is read, it returns none, which is a change too.
func (f legacyFamily) read(table string) ([]byte, error) {
	fd, err := unix.Socket(f.domain, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	info := make([]byte, legacyInfoSize)
	copy(info[:legacyNameSize-1], table)
	if err := getSocketOption(fd, f.level, legacyGetInfo, info); err != nil {
		return nil, err
	}
	size := binary.NativeEndian.Uint32(info[legacyInfoSizeAt:])
	entries := make([]byte, legacyEntriesAt+int(size))
	copy(entries[:legacyNameSize-1], table)
	binary.NativeEndian.PutUint32(entries[legacyNameSize:], size)
	err = getSocketOption(fd, f.level, legacyGetEntries, entries)
	if errors.Is(err, unix.EAGAIN) {
		return nil, nil
	}
	return entries[legacyEntriesAt:], err
}

func (f legacyFamily) clearCounters(rules []byte) {
	headerSize := f.countersAt + legacyCountersSize
	for len(rules) >= headerSize {
		clear(rules[f.countersAt:headerSize])
		size := int(binary.NativeEndian.Uint16(rules[f.nextAt:]))
		rules = rules[min(max(size, headerSize), len(rules)):]
	}
}

// getSocketOption is getsockopt for an option whose value is read as well as written.
func getSocketOption(fd, level, option int, value []byte) error {
	size := uint32(len(value))
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), uintptr(level), uintptr(option),
		uintptr(unsafe.Pointer(&value[0])), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return errno
	}
	return nil
}
