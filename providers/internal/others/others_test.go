package others

import (
	"testing"

	"github.com/tautcm/taut/watchers"
)

// BenchmarkLookBeforeAChange measures what every repair spends on other programs' locks.
func BenchmarkLookBeforeAChange(b *testing.B) {
	files := watchers.NewFiles()
	defer files.Close()
	w := Start(Options{Files: files, Working: func(Work) {}, Disabled: func(string) {}})
	defer w.Close()
	for name, heedsPackages := range map[string]bool{"where packages write": true, "elsewhere": false} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				w.Held(heedsPackages)
				w.Disabled()
			}
		})
	}
}
