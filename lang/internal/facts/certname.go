package facts

import "golang.org/x/sys/unix"

// MachineCertname is the name that the machine's own facts imply. It gathers only those that name it.
func MachineCertname() string {
	var system unix.Utsname
	_ = unix.Uname(&system) // it fails only for a bad address
	names := tree{}
	machine{root: "/"}.names(names, unix.ByteSliceToString(system.Nodename[:]))
	return Certname("", names.hash())
}
