package mount

import "testing"

func TestWhichProgramsWorkOnAnUnmountedFileSystem(t *testing.T) {
	for name, want := range map[string]bool{
		"fsck.ext4": true, "e2fsck": true, "systemd-fsck": true, "mkfs.xfs": true, "mount.nfs": true, "xfs_repair": true,
		"mountpoint": false, "btrfs-cleaner": false, "rpc.mountd": false,
	} {
		if got := isOfflineTool(name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWhichOptionsMeanAllOfFstab(t *testing.T) {
	for argument, want := range map[string]bool{"-a": true, "-vaF": true, "--all": true, "a": false, "-onoatime": false, "-v": false} {
		if got := isAllOption(argument); got != want {
			t.Errorf("%s: got %t", argument, got)
		}
	}
}
