package secrets

import (
	"os"
	"testing"
)

func TestMarksOutliveTheProcessUnlessReadOnly(t *testing.T) {
	for _, readOnly := range []bool{false, true} {
		marks := Marks{Vardir: t.TempDir(), ReadOnly: readOnly}
		marks.Add("/srv/tree")
		if !marks.Cover("/srv/tree/leaf") || marks.Cover("/srv/trees") || marks.Cover("/srv") {
			t.Errorf("%+v covers the wrong paths", marks)
		}
		made.Clear()
		if written, _ := os.ReadDir(marks.Vardir); marks.Cover("/srv/tree") == readOnly || (len(written) == 0) != readOnly {
			t.Errorf("%+v left %v", marks, written)
		}
	}
}
