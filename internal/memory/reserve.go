package memory

import "runtime"

// Reserve fails if allocating so many more bytes would take the process past the Limit. It is for one
// allocation so large that a Check behind it would come too late.
func Reserve(bytes uint64) error {
	if heap()+bytes < available()/2 {
		return nil
	}
	runtime.GC()
	return Fits(heap() + bytes)
}
