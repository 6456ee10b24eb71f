package suggest

import "testing"

func TestNearest(t *testing.T) {
	candidates := []string{"content", "ensure", "mode", "owner"}
	for name, want := range map[string]string{
		"contnet": "content", "ensur": "ensure", "Mode": "mode", "mdoe": "mode", "colour": "", "": "",
	} {
		if got := Nearest(name, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
