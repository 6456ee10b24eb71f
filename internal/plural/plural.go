// Package plural words a count for a message.
package plural

import "strconv"

// Count gives "1 resource" or "2 resources".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
